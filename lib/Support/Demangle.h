// C++ names from files. A short symbol can stand for an endless name, so these
// give up, and return the symbol, where llvm::demangle would go on.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>
#include <vector>

namespace kiln {

std::string demangled(llvm::StringRef symbol);
/// Without return type and parameters: "blas::axpy<float>".
std::string functionName(llvm::StringRef symbol);

struct FunctionParts {
  /// Without scope and template arguments: "axpy".
  std::string baseName;
  std::vector<std::string> parameterTypes;
};
/// Nothing unless `symbol` is that of a C++ function.
std::optional<FunctionParts> functionParts(llvm::StringRef symbol);

} // namespace kiln
