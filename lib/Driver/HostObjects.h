// Pairs host code with its device code, and assembles the two into objects.
#pragma once

#include "Driver/Clang.h"
#include "Driver/Emit.h"

namespace kiln {

/// An object, archive or library for each of the plan's host inputs, in order.
llvm::Expected<std::vector<Blob>> buildHostObjects(const Contents &contents,
                                                   const Clang &clang);

/// Passes on the warnings of a run of clang, and returns its errors.
llvm::Error takeClangErrors(JobResult &ran, const SourceFile &about,
                            Result &result);

} // namespace kiln
