#pragma once

#include "Codegen/Compilation.h"

namespace kiln {

/// The PTX version to generate, times ten: one that the target, LLVM and the
/// ptxas found all accept.
llvm::Expected<unsigned> choosePtxVersion(const Compilation &compilation);

} // namespace kiln
