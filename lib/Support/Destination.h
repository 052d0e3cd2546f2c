#pragma once

#include "Support/Files.h"

namespace kiln {

/// Where the bytes for an output's path go.
struct Destination {
  /// Follows symbolic links, also to a file that does not exist yet.
  static Destination of(llvm::StringRef path);

  /// A device, a pipe or an open file, which is written to and never replaced.
  bool isStream() const {
    return descriptor >= 0 ||
           (status && !S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode));
  }
  bool isDiscarded() const;
  bool isStandardOutput() const;

  /// It is not itself a link, unless it names `descriptor`.
  std::string path;
  /// One of this process's, as /dev/stdout and /dev/fd/3 name them.
  int descriptor = -1;
  /// That of what is there now.
  std::optional<struct stat> status;
};

} // namespace kiln
