#pragma once

#include "Job/Job.h"

namespace kiln {

/// Runs a `CheckTask`.
llvm::Error checkCodeObject(const Job &job, JobResult &result);

} // namespace kiln
