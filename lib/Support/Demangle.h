// C++ names from files. A short symbol can stand for an endless name, so these
// give up, and return the symbol, where llvm::demangle would go on.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace kiln {

std::string demangled(llvm::StringRef symbol);
/// Without return type and parameters: "blas::axpy<float>".
std::string functionName(llvm::StringRef symbol);

} // namespace kiln
