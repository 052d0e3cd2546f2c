// Temporary files that outlast no kill for good. Each is locked by its owner,
// so a later process can tell, and remove, what a dead one left.
#pragma once

#include "Support/Files.h"

#include "llvm/Support/ErrorOr.h"

namespace kiln {

/// Starts the name of all that kiln is still writing.
constexpr llvm::StringLiteral temporaryMark = ".kiln-tmp-";

/// Removes the file or folder, unless a process holds its `flock`.
void removeIfAbandoned(const std::string &path);

/// A new folder in `parent`, or else in /tmp, that only this user can enter.
/// It stays.
llvm::ErrorOr<std::string> createUniqueFolder(llvm::StringRef parent,
                                              llvm::StringRef prefix);

/// The message for a failure of that, or of `TemporaryFolder::create`.
llvm::Error cannotCreateFolderIn(llvm::StringRef parent, std::error_code cause);

/// A folder that goes with this object.
class TemporaryFolder {
public:
  /// A process's first in `parent`, which is /tmp if it is empty, also removes
  /// those that were abandoned there.
  static llvm::ErrorOr<TemporaryFolder> create(llvm::StringRef parent);
  TemporaryFolder(TemporaryFolder &&) = default;
  TemporaryFolder &operator=(TemporaryFolder &&) = delete;
  ~TemporaryFolder();

  const std::string &path() const { return place; }

private:
  TemporaryFolder(std::string place, Descriptor lock)
      : place(std::move(place)), lock(std::move(lock)) {}

  std::string place;
  Descriptor lock;
};

} // namespace kiln
