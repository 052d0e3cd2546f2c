#include "Cache/FileDigests.h"

#include "Support/Files.h"
#include "Support/Wire.h"

#include <sys/stat.h>

namespace kiln {

std::optional<Digest> FileDigests::of(const std::string &path,
                                      const DiskCache *disk) {
  constexpr off_t largeFile = 1 << 20;
  constexpr size_t entryLimit = 8192;
  struct stat status = {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    return std::nullopt;
  std::string identity =
      wire::encode(status.st_dev, status.st_ino, status.st_size,
                   status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  {
    std::scoped_lock lock(mutex);
    auto known = byPath.find(path);
    if (known != byPath.end() && known->second.identity == identity)
      return known->second.digest;
  }

  // A file could change again within the same tick of a coarse clock.
  bool settled = status.st_ctim.tv_sec + 2 <= ::time(nullptr);
  bool shared = disk && settled && status.st_size >= largeFile;
  Digest key = Digest::of("file digest" + identity + path);
  std::optional<Digest> digest;
  if (std::optional<Blob> stored = shared ? disk->lookup(key) : std::nullopt)
    digest = wire::decode<Digest>(*stored);
  if (!digest) {
    std::optional<Blob> bytes = llvm::expectedToOptional(mapFile(path));
    if (!bytes)
      return std::nullopt;
    digest = Digest::of(bytes->str());
    // A cache that cannot be written is reported when a result is stored.
    if (shared)
      llvm::consumeError(disk->store(key, Blob(wire::encode(*digest))));
  }
  if (settled) {
    std::scoped_lock lock(mutex);
    if (byPath.size() >= entryLimit)
      byPath.clear();
    byPath[path] = {identity, *digest};
  }
  return digest;
}

} // namespace kiln
