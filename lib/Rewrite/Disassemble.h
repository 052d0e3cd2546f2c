#pragma once

#include "Job/Job.h"

namespace kiln {

/// Runs a `DisassembleTask`.
llvm::Error disassembleCodeObject(const Job &job, JobResult &result);

} // namespace kiln
