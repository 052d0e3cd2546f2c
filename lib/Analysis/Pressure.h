#pragma once

#include "Job/Job.h"

namespace kiln {

/// Runs a `TraceTask`.
llvm::Error traceRegisters(const Job &job, JobResult &result);

} // namespace kiln
