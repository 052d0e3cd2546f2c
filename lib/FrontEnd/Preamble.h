#pragma once

#include "Support/FileRead.h"

#include <vector>

namespace kiln {

/// The library headers that a source includes before it does anything else.
struct Preamble {
  /// One directive on each line.
  std::string directives;
  /// The source's line of each.
  std::vector<uint32_t> lines;
  /// How many of the source's bytes hold them, and nothing else but comments.
  size_t size = 0;
  /// The places beside the source where clang would have looked first.
  std::vector<FileRead> absent;
};

/// Looks from the byte `start` on. Ends before a header that lies beside
/// `path`, which is the user's own.
Preamble findPreamble(llvm::StringRef source, size_t start,
                      llvm::StringRef path);

} // namespace kiln
