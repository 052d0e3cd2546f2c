#pragma once

#include "Job/Job.h"

namespace kiln {

/// Runs a `Compile` job. `result` fills up as it goes, so that it is of use
/// even if LLVM ends the process.
llvm::Error runStages(const Job &job, JobResult &result);

} // namespace kiln
