// Pairs host code with its device code, and assembles the two into objects.
#pragma once

#include "Compile/Emit.h"
#include "FrontEnd/Clang.h"

namespace kiln {

/// An object, archive or library for each of the plan's host inputs, in order.
llvm::Expected<std::vector<Blob>> buildHostObjects(const Contents &contents,
                                                   const Clang &clang);

/// Passes on the warnings of a run of clang, and returns its errors.
llvm::Error takeClangErrors(JobResult &ran, const SourceFile &about,
                            Result &result);

} // namespace kiln
