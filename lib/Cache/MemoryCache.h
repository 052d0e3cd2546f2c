#pragma once

#include "Support/Blob.h"
#include "Support/Digest.h"

#include <list>
#include <map>
#include <mutex>

namespace kiln {

/// The most recently used values. Thread-safe.
class MemoryCache {
public:
  std::optional<Blob> lookup(const Digest &key);
  void store(const Digest &key, Blob value);

private:
  // Small, since a hit on disk costs little more, and a long batch should not
  // grow.
  static constexpr size_t entryLimit = 512;
  static constexpr size_t byteLimit = size_t(64) << 20;

  using Entries = std::list<std::pair<Digest, Blob>>;
  void erase(Entries::iterator entry);

  std::mutex mutex;
  Entries newestFirst;
  std::map<Digest, Entries::iterator> index;
  size_t bytes = 0;
};

} // namespace kiln
