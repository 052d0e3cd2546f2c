#include "Cache/MemoryCache.h"

namespace kiln {

std::optional<Blob> MemoryCache::lookup(const Digest &key) {
  std::scoped_lock lock(mutex);
  auto found = index.find(key);
  if (found == index.end())
    return std::nullopt;
  newestFirst.splice(newestFirst.begin(), newestFirst, found->second);
  return found->second->second;
}

void MemoryCache::store(const Digest &key, Blob value) {
  std::scoped_lock lock(mutex);
  if (auto found = index.find(key); found != index.end())
    erase(found->second);
  // A few precompiled headers would push all else out.
  if (value.size() > byteLimit / 8)
    return;
  bytes += value.size();
  newestFirst.emplace_front(key, std::move(value));
  index[key] = newestFirst.begin();
  while (index.size() > entryLimit || bytes > byteLimit)
    erase(std::prev(newestFirst.end()));
}

void MemoryCache::erase(Entries::iterator entry) {
  bytes -= entry->second.size();
  index.erase(entry->first);
  newestFirst.erase(entry);
}

} // namespace kiln
