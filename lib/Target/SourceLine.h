#pragma once

#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <string>

namespace kiln {

/// A place in the source from which some machine code was made.
struct SourceLine {
  std::string file;
  uint32_t line = 0;
  /// Empty if the debug information has no name for it.
  std::string function;
};

/// Clang's `__builtin_verbose_trap` seems to be inlined from a function that is
/// named by this, a category, a `$` and a message.
constexpr llvm::StringLiteral trapMessagePrefix = "__clang_trap_msg$";

} // namespace kiln
