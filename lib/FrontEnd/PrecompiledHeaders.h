// Parsing the vendor's headers is nine tenths of compiling a small HIP or CUDA
// file, so they are precompiled and cached.
#pragma once

#include "Driver/Unit.h"
#include "FrontEnd/Clang.h"

namespace kiln {

/// Precompiles what clang includes by itself, and the vendor's and standard
/// headers that `source` starts with. The result's `output` is the file.
/// Nothing if there is no cache to keep it in, or if it does not build.
std::optional<JobResult> precompileHeaders(const Context &context,
                                           const Clang &clang,
                                           llvm::ArrayRef<std::string> flags,
                                           const SourceFile &source);

} // namespace kiln
