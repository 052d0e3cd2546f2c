// The clang that `--llvm` names.
#pragma once

#include "JobRunner/Context.h"

namespace kiln {

struct FoundLlvm {
  UsersLlvm tool;
  /// Such as "23.1.3".
  std::string version;
  /// Those whose back ends it has.
  std::vector<Vendor> vendors;
  /// Of the content of the program and its libraries; empty without a cache.
  std::string identity;
};

/// `name` is a path, or a program in PATH. What it says of itself is cached.
llvm::Expected<FoundLlvm> findLlvm(const Context &context,
                                   llvm::StringRef name);

} // namespace kiln
