#pragma once

#include "Cache/DiskCache.h"
#include "Cache/MemoryCache.h"
#include "Cache/RedisCache.h"

#include <condition_variable>
#include <set>

namespace kiln {

/// The tiers behind memory that one request uses.
struct CacheSettings {
  std::optional<DiskCache> disk;
  std::string remoteUrl;
};

/// Memory, then disk, then Redis. A fault in any of them is a miss.
/// Thread-safe.
class TieredCache {
public:
  struct Built {
    Blob value;
    bool worthKeeping;
  };
  struct Outcome {
    Blob value;
    bool hit = false;
    std::vector<std::string> warnings;
  };

  /// Returns a stored value that `isCurrent` accepts, or else builds one.
  /// Threads that want the same key wait for the first, until `deadline`.
  llvm::Expected<Outcome>
  getOrBuild(const Digest &key, const CacheSettings &settings,
             const Deadline &deadline,
             llvm::function_ref<bool(const Blob &)> isCurrent,
             llvm::function_ref<llvm::Expected<Built>()> build);

private:
  llvm::Error claim(const Digest &key, const Deadline &deadline);
  void release(const Digest &key);
  llvm::Expected<RedisCache *> remoteAt(const std::string &url);
  void storeLocally(const Digest &key, const CacheSettings &settings,
                    Outcome &outcome);

  MemoryCache memory;
  std::atomic<bool> warnedOfDisk = false;

  std::mutex mutex;
  std::condition_variable released;
  std::set<Digest> inFlight;
  std::map<std::string, std::unique_ptr<RedisCache>> remotes;
};

} // namespace kiln
