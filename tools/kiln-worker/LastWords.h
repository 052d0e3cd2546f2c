// LLVM ends the process on many ordinary mistakes. This sends the driver an
// explanation first, along with the stages that did finish.
#pragma once

#include "Job/Job.h"

namespace kiln {

void installLastWords();

/// Names the job in progress for as long as it lives.
class RunningJob {
public:
  RunningJob(const Job &job, JobResult &result);
  RunningJob(const RunningJob &) = delete;
  RunningJob &operator=(const RunningJob &) = delete;
  ~RunningJob();

  const Job &job;
  JobResult &result;
};

} // namespace kiln
