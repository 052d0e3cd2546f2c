// The `compile` action.
#pragma once

#include "JobRunner/Context.h"

namespace kiln {

llvm::Error compile(const Context &context, Result &result);

} // namespace kiln
