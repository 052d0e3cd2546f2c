#pragma once

#include "Job/Job.h"

#include "llvm/IR/Module.h"

namespace kiln {

/// Fills in the result's `parts`, of which there is at least one, and says in
/// its `savings` what ties kernels together.
void partition(llvm::Module &module, SplitRules rules, JobResult &result);

} // namespace kiln
