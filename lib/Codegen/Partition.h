#pragma once

#include "Job/Job.h"

#include "llvm/IR/Module.h"

namespace kiln {

/// Divides a linked module into parts that compile independently and link back
/// together. A part's bytes depend only on what its kernels reach.
std::vector<ModulePart> partition(const llvm::Module &module);

} // namespace kiln
