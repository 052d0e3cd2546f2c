#pragma once

#include "Cache/DiskCache.h"

#include <map>
#include <mutex>

namespace kiln {

/// Hashes files, and remembers each hash by inode, size and change time.
/// Thread-safe.
class FileDigests {
public:
  /// Nothing if the file cannot be read. The hashes of large files are also
  /// remembered in `disk`, for other processes.
  std::optional<Digest> of(const std::string &path, const DiskCache *disk);

private:
  std::mutex mutex;
  struct Known {
    std::string identity;
    Digest digest;
  };
  std::map<std::string, Known> byPath;
};

} // namespace kiln
