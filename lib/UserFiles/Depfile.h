// Dependency files, in the part of Make's syntax that Ninja reads too.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <set>
#include <string>
#include <vector>

namespace kiln {

/// The prerequisites of a file's one rule.
std::vector<std::string> parseDepfile(llvm::StringRef content);

std::string writeDepfile(llvm::ArrayRef<std::string> targets,
                         const std::set<std::string> &prerequisites);

} // namespace kiln
