// ROCm's device libraries: ocml, ockl, and the OpenCL built-ins on top of them.
#pragma once

#include "Codegen/Compilation.h"

namespace kiln {

llvm::Error linkAmdLibraries(Compilation &compilation);

/// Defines the `__oclc_*` constants that the module reads. They come from the
/// target, not from files, so chips newer than the libraries get them too.
void defineAmdLibraryConstants(Compilation &compilation);

} // namespace kiln
