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

private:
  using Arguments = std::vector<std::string>;
  /// Takes a slot, and with it an idle worker if one fits.
  llvm::Expected<std::unique_ptr<Worker>>
  acquire(const Arguments &arguments, unsigned limit,
          llvm::function_ref<Deadline()> makeDeadline);
  void release(std::unique_ptr<Worker> worker);

  std::mutex mutex;
  std::condition_variable released;
  unsigned running = 0;
  /// The most recently used is last.
  std::vector<std::unique_ptr<Worker>> idle;
};

} // namespace kiln
