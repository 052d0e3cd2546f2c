// The action `explain`.
#pragma once

#include "JobRunner/Context.h"

namespace kiln {

llvm::Error explain(const Context &context, Result &result);

} // namespace kiln
