#include "Cache/FileDigests.h"

#include "Support/Files.h"
#include "Support/Wire.h"

namespace kiln {

std::optional<Digest> FileDigests::of(const std::string &path,
                                      const DiskCache *disk) {
  constexpr uint64_t largeFile = 1 << 20;
  constexpr size_t entryLimit = 8192;
  std::optional<FileStamp> stamp = stampOf(path);
  if (!stamp)
    return std::nullopt;
  const auto &[identity, size, settled] = *stamp;
  {
    std::scoped_lock lock(mutex);
    auto known = byPath.find(path);
    if (known != byPath.end() && known->second.identity == identity)
      return known->second.digest;
  }

  bool shared = disk && settled && size >= largeFile;
  Digest key = Digest::of("file digest" + identity + path);
  std::optional<Digest> digest;
  if (std::optional<Blob> stored = shared ? disk->lookup(key) : std::nullopt)
    digest = wire::decode<Digest>(*stored);
  if (!digest) {
    // A mapped file that an editor cuts short would end the process.
    std::optional<Blob> bytes = llvm::expectedToOptional(
        settled && size >= largeFile ? mapFile(path) : readFile(path));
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
