#pragma once

#include "Support/Blob.h"
#include "Support/Diagnostic.h"
#include "Support/Digest.h"

namespace kiln {

/// Entries in FOLDER/XX/KEY.kiln, published by rename. Any number of processes
/// may share the folder; there are no locks. A file's modification time is its
/// last use.
class DiskCache {
public:
  DiskCache(std::string folder, uint64_t sizeLimit)
      : folder(std::move(folder)), sizeLimit(sizeLimit) {}

  std::optional<Blob> lookup(const Digest &key) const;
  llvm::Error store(const Digest &key, const Blob &value) const;
  /// Counts as a use of the entry.
  void touch(const Digest &key) const;

  struct Usage {
    uint64_t entries = 0;
    uint64_t bytes = 0;
  };
  Usage usage() const;
  /// Deletes the longest unused entries until the rest fit in `size`, and what
  /// killed writers left behind. Returns what was deleted.
  llvm::Expected<Usage> shrinkTo(uint64_t size) const;

  std::string folder;
  uint64_t sizeLimit;

private:
  std::string pathOf(const Digest &key) const;
  bool recordGrowth(uint64_t bytes) const;
};

} // namespace kiln
