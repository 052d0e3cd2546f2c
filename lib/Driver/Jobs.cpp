#include "Driver/Jobs.h"

#include "Driver/Installation.h"
#include "Driver/Reproducer.h"
#include "Support/Wire.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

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

std::optional<Digest> digestOfFile(const Context &context,
                                   const std::string &path) {
  std::optional<DiskCache> disk;
  if (!context.options.flag(Option::NoCache))
    disk = diskCacheFor(context.options, context.environment);
  if (disk)
    disk = toolDigestsIn(*disk);
  return context.resources.digests.of(path, disk ? &*disk : nullptr);
}

/// The folder and file names in the paths of `files`.
static llvm::StringSet<> namesIn(llvm::ArrayRef<FileRead> files) {
  llvm::StringSet<> names;
  for (const FileRead &file : files)
    if (!file.isFolder())
      for (llvm::StringRef name : llvm::split(file.path, '/'))
        names.insert(name);
  return names;
}

/// A file can hide a header only if its path, too, is made of `names`.
static std::string listLookalikes(const std::string &folder,
                                  const llvm::StringSet<> &names,
                                  unsigned depth = 4) {
  std::string listing;
  for (const std::string &name : listFolder(folder))
    if (names.contains(name))
      listing +=
          text("{0}/({1})", name,
               depth ? listLookalikes(joinPath(folder, name), names, depth - 1)
                     : "");
  return listing;
}

void watchForNewHeaders(llvm::ArrayRef<std::string> folders,
                        JobResult &result) {
  llvm::StringSet<> names = namesIn(result.filesRead);
  for (const std::string &folder : std::set(folders.begin(), folders.end()))
    result.filesRead.push_back(
        {folder + "/", Digest::of(listLookalikes(folder, names))});
}

static bool areUnchanged(const Context &context,
                         llvm::ArrayRef<FileRead> files) {
  llvm::StringSet<> names = namesIn(files);
  return llvm::all_of(files, [&](const FileRead &file) {
    return file.digest == (file.isFolder()
                               ? Digest::of(listLookalikes(file.path, names))
                               : digestOfFile(context, file.path));
  });
}

static llvm::Expected<JobOutcome>
lookUpOrWork(const Context &context, llvm::StringRef description,
             llvm::function_ref<llvm::Expected<JobResult>()> work) {
  const std::optional<Digest> &build = context.resources.workerBuild;
  JobOutcome outcome;
  if (!build || context.options.flag(Option::NoCache)) {
    KILN_ASSIGN(outcome.result, work());
    return outcome;
  }
  auto isCurrent = [&](const Blob &value) {
    std::optional<JobResult> stored = wire::decode<JobResult>(value);
    if (!stored || !areUnchanged(context, stored->filesRead))
      return false;
    outcome.result = std::move(*stored);
    return true;
  };
  auto buildValue = [&]() -> llvm::Expected<TieredCache::Built> {
    KILN_ASSIGN(outcome.result, work());
    return TieredCache::Built{Blob(wire::encode(outcome.result)),
                              !outcome.result.failed() &&
                                  !outcome.result.irreproducible};
  };
  KILN_ASSIGN(TieredCache::Outcome found,
              context.resources.cache.getOrBuild(
                  Digest::of(wire::encode(*build, Digest::of(description))),
                  {diskCacheFor(context.options, context.environment),
                   context.options.text(Option::RemoteCache).str()},
                  Deadline(0, context.request.cancelled), isCurrent,
                  buildValue));
  outcome.cached = found.hit;
  for (std::string &warning : found.warnings)
    outcome.result.diagnostics.push_back(
        {Severity::Warning, std::move(warning)});
  return outcome;
}

JobOutcome runCached(const Context &context, llvm::StringRef description,
                     llvm::function_ref<llvm::Expected<JobResult>()> work) {
  JobOutcome outcome;
  takeDiagnostics(
      inFile(inputLabel,
             lookUpOrWork(context, description, work).moveInto(outcome)),
      outcome.result.diagnostics);
  return outcome;
}

/// The job, with the content of its tools in place of their paths.
static std::string describe(const Context &context, Job job) {
  if (context.options.flag(Option::NoCache))
    return "";
  Tools tools = std::exchange(job.tools, {});
  std::vector<std::optional<Digest>> digests;
  if (!tools.ptxas.empty())
    digests.push_back(tools.ptxasIsLibrary
                          ? buildIdOf(tools.ptxas)
                          : digestOfFile(context, tools.ptxas));
  if (llvm::StringRef(job.targets.empty() ? "" : job.targets[0])
          .starts_with("sm_"))
    digests.push_back(digestOfFile(context, tools.deviceLibraries));
  else if (!tools.deviceLibraries.empty())
    for (llvm::StringRef name : {"ocml.bc", "ockl.bc", "opencl.bc"})
      digests.push_back(
          digestOfFile(context, joinPath(tools.deviceLibraries, name)));
  return wire::encode(job, digests);
}

static std::optional<ServerAddress> serverToUse(const Context &context) {
  if (!context.options.flag(Option::Server))
    return std::nullopt;
  return serverAddressFor(context.options, context.environment);
}

JobOutcome runJob(const Context &context, Job job) {
  job.options = job.options.only(ForWorker);
  return runCached(context, describe(context, job), [&] {
    llvm::Expected<JobResult> result = context.resources.workers.run(
        job, {context.jobs(), serverToUse(context)},
        [&] { return context.deadline(); });
    if (result && result->crashed)
      result->diagnostics.push_back(saveReproducer(job, context.environment));
    return result;
  });
}

} // namespace kiln
