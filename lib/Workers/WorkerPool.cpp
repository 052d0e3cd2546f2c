#include "Workers/WorkerPool.h"

#include "Support/Wire.h"

#include "llvm/ADT/ScopeExit.h"

namespace kiln {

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
  llvm::scope_exit leave([&] {
    lock.lock();
    --running;
    released.notify_all();
  });
  return work();
}

std::unique_ptr<Worker> WorkerPool::takeIdle(const Worker::LlvmOptions &options,
                                             unsigned limit) {
  // Declared first, so that it is stopped after the lock is released.
  std::unique_ptr<Worker> surplus;
  std::scoped_lock lock(mutex);
  for (auto worker = idle.rbegin(); worker != idle.rend(); ++worker) {
    if ((*worker)->options != options)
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

std::unique_ptr<Worker> WorkerPool::takeWarm(const Worker::LlvmOptions &options,
                                             const Settings &settings) {
  std::unique_ptr<Worker> worker = takeIdle(options, settings.limit);
  if (!worker && settings.server && !serverFailed &&
      llvm::errorToBool(
          Worker::borrow(*settings.server, options).moveInto(worker)))
    serverFailed = true;
  return worker;
}

/// While one worker divides a module, another core is idle, and the parts are
/// about to need it. A trivial compile pays a new worker's first-use costs.
std::unique_ptr<Worker> WorkerPool::startWarmingUp(const Job &job,
                                                   const Settings &settings,
                                                   const Deadline &deadline) {
  const auto *compile = std::get_if<CompileTask>(&job.task);
  if (!compile || !compile->partition || settings.server)
    return nullptr;
  if (std::scoped_lock lock(mutex); !idle.empty() || running >= settings.limit)
    return nullptr;
  Job trivial{
      CompileTask{compile->target},
      {Format::LlvmText, Blob("define amdgpu_kernel void @k(ptr %p, float %x) {"
                              "  store float %x, ptr %p  ret void }")},
      job.options};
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
                                                  const Settings &settings,
                                                  const Deadline &deadline) {
  const Worker::LlvmOptions &options = job.options.list(Option::Mllvm);
  std::unique_ptr<Worker> worker = takeWarm(options, settings);
  std::string message = wire::encode(job);
  // A worker that died while idle is no fault of this job's.
  bool sent = false;
  if (worker) {
    KILN_ASSIGN(sent, worker->send(message, deadline));
  }
  if (!sent) {
    KILN_ASSIGN(worker, Worker::start(options));
    KILN_TRY(worker->send(message, deadline).takeError());
  }
  std::unique_ptr<Worker> spare = startWarmingUp(job, settings, deadline);
  KILN_ASSIGN(std::optional<JobResult> result, worker->receive(deadline));
  // Only the server knows why a borrowed worker ended, so the job runs again in
  // a worker of this process's own.
  if (!result && worker->isBorrowed())
    return runOnWorker(job, {settings.limit}, deadline);
  if (!result)
    return worker->explainEnd();
  keep(std::move(worker), *result);
  if (spare)
    if (auto warmed = llvm::expectedToOptional(spare->receive(deadline))
                          .value_or(std::nullopt))
      keep(std::move(spare), *warmed);
  return std::move(*result);
}

llvm::Expected<JobResult>
WorkerPool::run(const Job &job, const Settings &settings,
                llvm::function_ref<Deadline()> makeDeadline) {
  JobResult result;
  KILN_TRY(inSlot(settings.limit, makeDeadline(), [&] {
    return runOnWorker(job, settings, makeDeadline()).moveInto(result);
  }));
  return result;
}

} // namespace kiln
