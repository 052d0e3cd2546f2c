#pragma once

#include "Workers/Worker.h"

#include <condition_variable>

namespace kiln {

/// Starts workers on demand, keeps them warm, and gives each one job at a time.
/// Thread-safe.
class WorkerPool {
public:
  struct Settings {
    /// Jobs at a time.
    unsigned limit;
    /// Where to borrow workers, rather than start them.
    std::optional<ServerAddress> server;
  };

  ~WorkerPool();

  /// Waits until fewer than `limit` jobs are running. The time limit of
  /// `makeDeadline` starts once this job has a worker.
  llvm::Expected<JobResult> run(const Job &job, const Settings &settings,
                                llvm::function_ref<Deadline()> makeDeadline);

  /// Counts `work`, such as a run of clang, as a running job.
  llvm::Error inSlot(unsigned limit, const Deadline &deadline,
                     llvm::function_ref<llvm::Error()> work);

private:
  /// An idle or a borrowed worker, if there is one that fits.
  std::unique_ptr<Worker> takeWarm(const Worker::LlvmOptions &options,
                                   const Settings &settings);
  std::unique_ptr<Worker> takeIdle(const Worker::LlvmOptions &options,
                                   unsigned limit);
  std::unique_ptr<Worker> startWarmingUp(const Job &job,
                                         const Settings &settings,
                                         const Deadline &deadline);
  void keep(std::unique_ptr<Worker> worker, const JobResult &lastResult);
  llvm::Expected<JobResult> runOnWorker(const Job &job,
                                        const Settings &settings,
                                        const Deadline &deadline);

  std::mutex mutex;
  std::condition_variable released;
  unsigned running = 0;
  /// The most recently used is last.
  std::vector<std::unique_ptr<Worker>> idle;
  /// A broken server costs one wait, not one for each job.
  std::atomic<bool> serverFailed = false;
};

} // namespace kiln
