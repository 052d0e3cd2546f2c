#pragma once

#include "Job/Job.h"

namespace kiln {

llvm::Error disassembleCodeObject(const Job &job, JobResult &result);

} // namespace kiln
