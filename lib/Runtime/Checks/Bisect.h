#pragma once

#include "Runtime/Recipe.h"

namespace kiln {

/// Says whether a code object gives the reference's answer.
using Judge = llvm::function_ref<llvm::Expected<bool>(const Blob &)>;

/// Finds an LLVM pass up to which `kernel` of `recipe` gives the reference's
/// answer, and from which it does not. Writes the code from before and after
/// it. Returns what it found, in words.
llvm::Expected<std::string> bisect(const Context &context, const Recipe &recipe,
                                   llvm::StringRef kernel, Judge isRight);

} // namespace kiln
