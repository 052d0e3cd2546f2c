#pragma once

#include "llvm/ADT/ArrayRef.h"

#include <string>

namespace kiln {

/// The hunks of a unified diff, with three lines of context; empty if the two
/// are equal. Beyond a few thousand changes it is right, but not the shortest.
std::string diffLines(llvm::ArrayRef<std::string> before,
                      llvm::ArrayRef<std::string> after);

} // namespace kiln
