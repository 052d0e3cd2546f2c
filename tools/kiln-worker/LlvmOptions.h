#pragma once

#include "Job/Options.h"

namespace kiln {

/// Gives LLVM the values of --mllvm.
llvm::Error applyLlvmOptions(const Options &options);

} // namespace kiln
