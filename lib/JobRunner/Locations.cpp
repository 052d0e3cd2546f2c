#include "JobRunner/Locations.h"

namespace kiln {

std::optional<DiskCache> diskCacheFor(const Options &options,
                                      const Environment &environment) {
  constexpr uint64_t defaultSize = uint64_t(2) << 30;
  std::string folder = options.text(Option::CacheDir).str();
  llvm::StringRef base = environment.get("XDG_CACHE_HOME");
  llvm::StringRef home = environment.get("HOME");
  // The XDG specification has relative paths ignored.
  if (folder.empty() && base.starts_with("/"))
    folder = joinPath(base, "kiln");
  if (folder.empty() && !home.empty())
    folder = joinPath(home, ".cache/kiln");
  if (folder.empty())
    return std::nullopt;
  return DiskCache(std::move(folder),
                   options.integer(Option::CacheSize).value_or(defaultSize));
}

DiskCache toolDigestsIn(const DiskCache &cache) {
  constexpr uint64_t sizeLimit = 64 << 10;
  return {joinPath(cache.folder, "tools"), sizeLimit};
}

ServerAddress serverAddressFor(const Options &options,
                               const Environment &environment) {
  std::optional<DiskCache> cache = diskCacheFor(options, environment);
  return {environment, cache ? absolutePath(cache->folder) : ""};
}

} // namespace kiln
