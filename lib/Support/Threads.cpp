#include "Support/Threads.h"

#include <atomic>
#include <condition_variable>
#include <exception>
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
  std::atomic<bool> hasFailed = false;
  std::exception_ptr failure;
  auto drain = [&] {
    try {
      for (size_t index = next++; index < count && !hasFailed; index = next++)
        work(index);
    } catch (const std::exception &) {
      if (!hasFailed.exchange(true))
        failure = std::current_exception();
    }
  };
  // Unlike std::thread, pthread_create lets us go on with fewer threads.
  auto entry = [](void *argument) -> void * {
    (*static_cast<decltype(drain) *>(argument))();
    return nullptr;
  };
  std::vector<pthread_t> helpers;
  helpers.reserve(std::min<size_t>(count, threads));
  for (size_t started = 1; started < std::min<size_t>(count, threads);
       ++started)
    if (pthread_t helper;
        ::pthread_create(&helper, nullptr, entry, &drain) == 0)
      helpers.push_back(helper);
  drain();
  for (pthread_t helper : helpers)
    ::pthread_join(helper, nullptr);
  if (failure)
    std::rethrow_exception(failure);
}

namespace {
struct ForkState {
  std::mutex mutex;
  std::set<int> privateDescriptors;
  std::atomic<unsigned> generation = 0;
  /// The threads that hold a `ForkSafeMutex`, or are next to.
  unsigned holders = 0;
  unsigned waitingForks = 0;
  std::condition_variable changed;
};
} // namespace

static thread_local unsigned locksHeld = 0;

static ForkState &forkState();

static void beforeFork() {
  ForkState &state = forkState();
  std::unique_lock lock(state.mutex);
  ++state.waitingForks;
  // A thread that forks while it holds one could wait for itself.
  state.changed.wait(lock, [&] { return state.holders == 0 || locksHeld > 0; });
  --state.waitingForks;
  lock.release();
}

static void afterForkInParent() {
  forkState().changed.notify_all();
  forkState().mutex.unlock();
}

static void afterForkInChild() {
  ForkState &state = forkState();
  for (int descriptor : state.privateDescriptors)
    ::close(descriptor);
  state.privateDescriptors.clear();
  ++state.generation;
  // The threads that were waiting do not exist here.
  state.holders = locksHeld > 0 ? 1 : 0;
  state.waitingForks = 0;
  new (&state.changed) std::condition_variable;
  state.mutex.unlock();
}

static ForkState &forkState() {
  // Never destroyed: a session may outlive the static destructors.
  static ForkState *state = [] {
    ::pthread_atfork(beforeFork, afterForkInParent, afterForkInChild);
    return new ForkState;
  }();
  return *state;
}

unsigned forkGeneration() { return forkState().generation; }

void ForkSafeMutex::lock() {
  if (locksHeld++ == 0) {
    ForkState &state = forkState();
    std::unique_lock lock(state.mutex);
    state.changed.wait(lock, [&] { return state.waitingForks == 0; });
    ++state.holders;
  }
  mutex.lock();
}

void ForkSafeMutex::unlock() {
  mutex.unlock();
  if (--locksHeld == 0) {
    ForkState &state = forkState();
    std::scoped_lock lock(state.mutex);
    if (--state.holders == 0 && state.waitingForks > 0)
      state.changed.notify_all();
  }
}

std::unique_lock<std::mutex> holdOffFork() {
  return std::unique_lock(forkState().mutex);
}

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
