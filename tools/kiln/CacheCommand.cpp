// `kiln cache`.

#include "Commands.h"
#include "Console.h"

#include "JobRunner/Locations.h"
#include "Session/Session.h"
#include "Support/Text.h"

namespace kiln {

static std::string describe(DiskCache::Usage usage) {
  return text("{0} {1} ({2})", usage.entries,
              usage.entries == 1 ? "entry" : "entries", humanSize(usage.bytes));
}

static llvm::Error manageCache(const Invocation &invocation) {
  llvm::StringRef action = invocation.operands[0];
  if (invocation.operands.size() > 1 ||
      (action != "stats" && action != "prune" && action != "clear"))
    return wrongUsage("'kiln cache' takes one of stats, prune and clear");
  Session session;
  KILN_ASSIGN(Options options, session.effectiveOptions(invocation.options));
  std::optional<DiskCache> cache = diskCacheFor(options, session.environment());
  if (!cache)
    return fail("there is no cache folder: set HOME, or use --cache-dir");

  DiskCache::Usage deleted;
  if (action != "stats") {
    KILN_ASSIGN(deleted,
                cache->shrinkTo(action == "prune" ? cache->sizeLimit : 0));
  }
  if (action == "clear")
    KILN_TRY(toolDigestsIn(*cache).shrinkTo(0).takeError());
  DiskCache::Usage usage = cache->usage();
  if (options.flag(Option::Json)) {
    llvm::json::Value report =
        llvm::json::Object{{"schema", Report::schema},
                           {"folder", validUtf8(cache->folder)},
                           {"entries", usage.entries},
                           {"bytes", usage.bytes},
                           {"limit_bytes", cache->sizeLimit}};
    llvm::outs() << text("{0:2}\n", report);
    return llvm::Error::success();
  }
  if (action != "stats")
    llvm::outs() << "deleted " << describe(deleted) << "\n";
  llvm::outs() << text("{0} holds {1}; its limit is {2}\n",
                       printable(cache->folder), describe(usage),
                       humanSize(cache->sizeLimit));
  return llvm::Error::success();
}

int runCache(const Invocation &invocation) {
  return statusOf(manageCache(invocation),
                  invocation.options.flag(Option::Json));
}

} // namespace kiln
