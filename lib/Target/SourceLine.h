#pragma once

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

} // namespace kiln
