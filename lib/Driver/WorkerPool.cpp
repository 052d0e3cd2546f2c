#include "Driver/WorkerPool.h"

#include "Driver/Installation.h"
#include "Support/Channel.h"
#include "Support/Process.h"
#include "Support/Wire.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

namespace kiln {

class Worker {
public:
  static llvm::Expected<std::unique_ptr<Worker>>
  start(const std::vector<std::string> &arguments);

  Worker(std::vector<std::string> arguments, Process process, Descriptor socket,
         Descriptor output)
      : arguments(std::move(arguments)), process(std::move(process)),
        socket(std::move(socket)), output(std::move(output)) {}

  llvm::Expected<bool> send(llvm::StringRef job, const Deadline &deadline) {
    return sendMessage(socket.get(), job, deadline);
  }
  llvm::Expected<JobResult> receive(const Deadline &deadline);
  void hangUp() { ::shutdown(socket.get(), SHUT_RDWR); }

  /// LLVM's options are global, so a worker serves only one set of them.
  const std::vector<std::string> arguments;

private:
  std::string takeOutput();

  Process process;
  PrivateDescriptor socket;
  /// What LLVM prints lands here, and so survives a crash.
  Descriptor output;
};

llvm::Expected<std::unique_ptr<Worker>>
Worker::start(const std::vector<std::string> &arguments) {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return fail("cannot create a socket: {0}", lastError());
  Descriptor ours(ends[0]);
  Descriptor theirs(ends[1]);
  KILN_ASSIGN(Descriptor output, createMemoryFile());
  ::fcntl(output.get(), F_SETFL, O_APPEND);

  // Huge pages spare a small compile most of its page faults, and LLVM frees
  // and allocates small blocks by the thousand.
  Command command{{workerPath()},
                  {"GLIBC_TUNABLES=glibc.malloc.hugetlb=1:"
                   "glibc.malloc.tcache_count=2000:glibc.malloc.top_pad=4194304"}};
  static_assert(workerSocket == 3);
  KILN_ASSIGN(
      Process process,
      Process::start(command, {-1, output.get(), output.get(), theirs.get()}));
  return std::make_unique<Worker>(arguments, std::move(process),
                                  std::move(ours), std::move(output));
}

std::string Worker::takeOutput() {
  std::string printed = readAll(output.get()).value_or("");
  if (!printed.empty())
    std::ignore = ::ftruncate(output.get(), 0);
  return printed;
}

llvm::Expected<JobResult> Worker::receive(const Deadline &deadline) {
  KILN_ASSIGN(std::optional<Blob> reply,
              receiveMessage(socket.get(), deadline));
  if (!reply) {
    std::string end = process.wait();
    std::string printed = takeOutput();
    llvm::StringRef lastLine = llvm::StringRef(printed).rtrim();
    lastLine = lastLine.substr(lastLine.rfind('\n') + 1);
    return fail("the compiler process {0}{1}{2}",
                end.empty() ? "ended early" : end, lastLine.empty() ? "" : ": ",
                lastLine);
  }
  std::optional<JobResult> result = wire::decode<JobResult>(*reply);
  if (!result)
    return fail("{0} is from another build of kiln", workerPath());
  result->log.insert(0, takeOutput());
  return std::move(*result);
}

WorkerPool::WorkerPool() = default;
WorkerPool::~WorkerPool() {
  // Each takes milliseconds to end, so all start before the first is awaited.
  for (const std::unique_ptr<Worker> &worker : idle)
    worker->hangUp();
}

llvm::Error WorkerPool::inSlot(unsigned limit, const Deadline &deadline,
                               llvm::function_ref<llvm::Error()> work) {
  std::unique_lock lock(mutex);
  KILN_TRY(deadline.checkCancelled());
  while (running >= limit) {
    released.wait_for(lock, Deadline::checkInterval);
    KILN_TRY(deadline.checkCancelled());
  }
  ++running;
  lock.unlock();
  llvm::Error error = work();
  lock.lock();
  --running;
  released.notify_all();
  return error;
}

std::unique_ptr<Worker> WorkerPool::takeIdle(const Arguments &arguments,
                                             unsigned limit) {
  // Declared first, so that it is stopped after the lock is released.
  std::unique_ptr<Worker> surplus;
  std::scoped_lock lock(mutex);
  for (auto worker = idle.rbegin(); worker != idle.rend(); ++worker) {
    if ((*worker)->arguments != arguments)
      continue;
    std::unique_ptr<Worker> taken = std::move(*worker);
    idle.erase(std::next(worker).base());
    return taken;
  }
  if (!idle.empty() && running + idle.size() > limit) {
    surplus = std::move(idle.front());
    idle.erase(idle.begin());
  }
  return nullptr;
}

/// While one worker divides a module, another core is idle, and the parts are
/// about to need it. A trivial compile pays a new worker's first-use costs.
std::unique_ptr<Worker> WorkerPool::startWarmingUp(const Job &job,
                                                   unsigned limit,
                                                   const Deadline &deadline) {
  if (std::scoped_lock lock(mutex); !idle.empty() || running >= limit)
    return nullptr;
  Job trivial{.targets = job.targets,
              .options = job.options,
              .input = {Format::LlvmText,
                        Blob("define amdgpu_kernel void @k(ptr %p, float %x) {"
                             "  store float %x, ptr %p  ret void }")}};
  std::unique_ptr<Worker> spare;
  if (llvm::errorToBool(
          Worker::start(job.options.list(Option::Mllvm)).moveInto(spare)) ||
      llvm::errorToBool(
          spare->send(wire::encode(trivial), deadline).takeError()))
    return nullptr;
  return spare;
}

void WorkerPool::keep(std::unique_ptr<Worker> worker,
                      const JobResult &lastResult) {
  if (lastResult.retireWorker)
    return;
  std::scoped_lock lock(mutex);
  idle.push_back(std::move(worker));
}

llvm::Expected<JobResult> WorkerPool::runOnWorker(const Job &job,
                                                  unsigned limit,
                                                  const Deadline &deadline) {
  const Arguments &arguments = job.options.list(Option::Mllvm);
  std::unique_ptr<Worker> worker = takeIdle(arguments, limit);
  std::string message = wire::encode(job);
  // A worker that died while idle is no fault of this job's.
  bool sent = false;
  if (worker) {
    KILN_ASSIGN(sent, worker->send(message, deadline));
  }
  if (!sent) {
    KILN_ASSIGN(worker, Worker::start(arguments));
    KILN_TRY(worker->send(message, deadline).takeError());
  }
  std::unique_ptr<Worker> spare =
      job.partition ? startWarmingUp(job, limit, deadline) : nullptr;
  KILN_ASSIGN(JobResult result, worker->receive(deadline));
  keep(std::move(worker), result);
  if (spare)
    if (auto warmed = llvm::expectedToOptional(spare->receive(deadline)))
      keep(std::move(spare), *warmed);
  return result;
}

llvm::Expected<JobResult>
WorkerPool::run(const Job &job, unsigned limit,
                llvm::function_ref<Deadline()> makeDeadline) {
  JobResult result;
  KILN_TRY(inSlot(limit, makeDeadline(), [&] {
    return runOnWorker(job, limit, makeDeadline()).moveInto(result);
  }));
  return result;
}

} // namespace kiln
