#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace kiln {

/// The process's environment variables, as they were when this was made.
class Environment {
public:
  Environment();

  /// Empty when not set.
  llvm::StringRef get(llvm::StringRef name) const;
  /// "NAME=value" for those of `names` that are set.
  std::vector<std::string> select(llvm::ArrayRef<llvm::StringRef> names) const;
  /// The folders of PATH.
  std::vector<std::string> programFolders() const;

private:
  std::vector<std::string> entries;
};

} // namespace kiln
