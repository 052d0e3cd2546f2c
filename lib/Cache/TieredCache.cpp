#include "Cache/TieredCache.h"

#include "llvm/ADT/ScopeExit.h"

namespace kiln {

llvm::Error TieredCache::claim(const Digest &key, const Deadline &deadline) {
  std::unique_lock lock(mutex);
  while (!inFlight.insert(key).second) {
    released.wait_for(lock, Deadline::checkInterval);
    KILN_TRY(deadline.check());
  }
  return llvm::Error::success();
}

void TieredCache::release(const Digest &key) {
  std::scoped_lock lock(mutex);
  inFlight.erase(key);
  released.notify_all();
}

llvm::Expected<RedisCache *> TieredCache::remoteAt(const std::string &url) {
  if (url.empty())
    return nullptr;
  std::scoped_lock lock(mutex);
  if (!remotes.contains(url)) {
    KILN_ASSIGN(RedisAddress address, RedisAddress::parse(url));
    remotes[url] = std::make_unique<RedisCache>(std::move(address));
  }
  return remotes[url].get();
}

void TieredCache::storeLocally(const Digest &key, const CacheSettings &settings,
                               Outcome &outcome) {
  memory.store(key, outcome.value);
  if (!settings.disk)
    return;
  // The result is still right; a full disk only costs the next run time.
  std::string problem =
      llvm::toString(settings.disk->store(key, outcome.value));
  if (!problem.empty() && !warnedOfDisk.exchange(true))
    outcome.warnings.push_back("not cached: " + problem);
}

llvm::Expected<TieredCache::Outcome>
TieredCache::getOrBuild(const Digest &key, const CacheSettings &settings,
                        const Deadline &deadline,
                        llvm::function_ref<bool(const Blob &)> isCurrent,
                        llvm::function_ref<llvm::Expected<Built>()> build) {
  KILN_ASSIGN(RedisCache * remote, remoteAt(settings.remoteUrl));
  KILN_TRY(claim(key, deadline));
  llvm::scope_exit done([&] { release(key); });

  Outcome outcome;
  auto accept = [&](std::optional<Blob> value) {
    outcome.hit = value && isCurrent(*value);
    outcome.value = value.value_or(Blob());
    return outcome.hit;
  };
  auto warnOf = [&](llvm::Error error) {
    if (error)
      outcome.warnings.push_back(llvm::toString(std::move(error)));
  };
  if (accept(memory.lookup(key))) {
    if (settings.disk)
      settings.disk->touch(key);
    return outcome;
  }
  if (settings.disk && accept(settings.disk->lookup(key))) {
    memory.store(key, outcome.value);
    return outcome;
  }
  if (remote) {
    std::optional<Blob> value;
    warnOf(remote->lookup(key).moveInto(value));
    if (accept(value)) {
      storeLocally(key, settings, outcome);
      return outcome;
    }
  }

  KILN_ASSIGN(Built built, build());
  outcome.value = built.value;
  if (!built.worthKeeping)
    return outcome;
  storeLocally(key, settings, outcome);
  if (remote)
    warnOf(remote->store(key, built.value));
  return outcome;
}

} // namespace kiln
