#include "Support/Threads.h"

#include <atomic>
#include <mutex>
#include <pthread.h>
#include <sched.h>
#include <set>
#include <thread>
#include <unistd.h>

namespace kiln {

unsigned availableCores() {
  cpu_set_t cores;
  if (::sched_getaffinity(0, sizeof cores, &cores) == 0)
    return CPU_COUNT(&cores);
  return std::max(1U, std::thread::hardware_concurrency());
}

void parallelFor(size_t count, unsigned threads,
                 llvm::function_ref<void(size_t)> work) {
  std::atomic<size_t> next = 0;
  auto drain = [&] {
    for (size_t index = next++; index < count; index = next++)
      work(index);
  };
  // Unlike std::thread, pthread_create lets us go on with fewer threads.
  auto entry = [](void *argument) -> void * {
    (*static_cast<decltype(drain) *>(argument))();
    return nullptr;
  };
  std::vector<pthread_t> helpers;
  for (size_t started = 1; started < std::min<size_t>(count, threads);
       ++started)
    if (pthread_t helper;
        ::pthread_create(&helper, nullptr, entry, &drain) == 0)
      helpers.push_back(helper);
  drain();
  for (pthread_t helper : helpers)
    ::pthread_join(helper, nullptr);
}

namespace {
struct ForkState {
  std::mutex mutex;
  std::set<int> privateDescriptors;
  std::atomic<unsigned> generation = 0;
};
} // namespace

static ForkState &forkState() {
  // Never destroyed: a session may outlive the static destructors.
  static ForkState *state = [] {
    auto inChild = [] {
      for (int descriptor : forkState().privateDescriptors)
        ::close(descriptor);
      forkState().privateDescriptors.clear();
      ++forkState().generation;
      forkState().mutex.unlock();
    };
    ::pthread_atfork([] { forkState().mutex.lock(); },
                     [] { forkState().mutex.unlock(); }, inChild);
    return new ForkState;
  }();
  return *state;
}

unsigned forkGeneration() { return forkState().generation; }

PrivateDescriptor::PrivateDescriptor(Descriptor descriptor)
    : descriptor(std::move(descriptor)) {
  std::scoped_lock lock(forkState().mutex);
  forkState().privateDescriptors.insert(get());
}

PrivateDescriptor::~PrivateDescriptor() {
  std::scoped_lock lock(forkState().mutex);
  forkState().privateDescriptors.erase(get());
  descriptor = Descriptor();
}

} // namespace kiln
