#pragma once

#include "Codegen/Compilation.h"

namespace kiln {

/// The PTX version to generate, times ten: one that the target, LLVM and the
/// ptxas found all accept.
llvm::Expected<unsigned> choosePtxVersion(const Compilation &compilation);

/// LLVM adds `debug` to the `.target` of any code with line tables, and ptxas
/// then stops optimising. Takes it out, unless `options` ask for such code, and
/// says whether it did. The lines stay.
bool keepPtxasOptimizing(const Options &options, std::string &ptx);

} // namespace kiln
