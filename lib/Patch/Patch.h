// The `patch` action.
#pragma once

#include "JobRunner/Context.h"

namespace kiln {

llvm::Error patch(const Context &context, Result &result);

} // namespace kiln
