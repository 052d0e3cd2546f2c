#pragma once

#include "JobRunner/Context.h"
#include "UserFiles/Unit.h"

namespace kiln {

/// Reads what the IR of `unit` asks for, which corrects the caps in the
/// explanations of `kernels`, and compiles it with other bounds.
llvm::Error runTrials(const Context &context, const Unit &unit,
                      llvm::MutableArrayRef<KernelReport> kernels);

} // namespace kiln
