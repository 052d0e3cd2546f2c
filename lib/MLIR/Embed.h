#pragma once

#include "Job/Job.h"

namespace kiln {

/// Runs an `Embed` job: prints the input with a gpu.binary of the job's objects
/// in place of each gpu.module.
llvm::Error embedObjects(const Job &job, JobResult &result);

} // namespace kiln
