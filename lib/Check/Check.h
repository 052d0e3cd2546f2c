// The action `check`.
#pragma once

#include "JobRunner/Context.h"

namespace kiln {

llvm::Error check(const Context &context, Result &result);
/// The same with `--fix`.
llvm::Error fix(const Context &context, Result &result);

} // namespace kiln
