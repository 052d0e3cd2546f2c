#pragma once

#include "Job/Job.h"
#include "Support/Deadline.h"
#include "Support/Threads.h"

#include <condition_variable>

namespace kiln {

class Worker;

/// Starts workers on demand, keeps them warm, and gives each one job at a time.
/// Thread-safe.
class WorkerPool {
public:
  WorkerPool();
  ~WorkerPool();

  /// Waits until fewer than `limit` jobs are running. The time limit of
  /// `makeDeadline` starts once this job has a worker.
  llvm::Expected<JobResult> run(const Job &job, unsigned limit,
                                llvm::function_ref<Deadline()> makeDeadline);

  /// Counts `work`, such as a run of clang, as a running job.
  llvm::Error inSlot(unsigned limit, const Deadline &deadline,
                     llvm::function_ref<llvm::Error()> work);

private:
  using Arguments = std::vector<std::string>;
  /// An idle worker, if one fits.
  std::unique_ptr<Worker> takeIdle(const Arguments &arguments, unsigned limit);
  std::unique_ptr<Worker> startWarmingUp(const Job &job, unsigned limit,
                                         const Deadline &deadline);
  void keep(std::unique_ptr<Worker> worker, const JobResult &lastResult);
  llvm::Expected<JobResult> runOnWorker(const Job &job, unsigned limit,
                                        const Deadline &deadline);

  std::mutex mutex;
  std::condition_variable released;
  unsigned running = 0;
  /// The most recently used is last.
  std::vector<std::unique_ptr<Worker>> idle;
};

} // namespace kiln
