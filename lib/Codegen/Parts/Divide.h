#pragma once

#include "Codegen/Compilation.h"

namespace kiln {

/// Moves the kernels of an optimised AMD module into the result's `parts`,
/// where that pays and cannot change their code. If there are no parts
/// afterwards, the module is as it was.
llvm::Error divideIntoKernels(Compilation &compilation);

} // namespace kiln
