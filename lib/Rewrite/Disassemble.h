#pragma once

#include "Job/Job.h"

namespace kiln {

/// Makes `result.output` the assembly for the code object `job.input`.
///
/// With `job.kernels`, it has only those kernels and what they need. With a
/// code object in `job.links`, it has all kernels, but `job.kernels` are taken
/// from there.
llvm::Error disassembleCodeObject(const Job &job, JobResult &result);

} // namespace kiln
