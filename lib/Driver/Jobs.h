// Runs jobs through the cache.
#pragma once

#include "Driver/Context.h"

namespace kiln {

struct JobOutcome {
  JobResult result;
  bool cached = false;
};

/// A problem of any kind comes back as a diagnostic of the result.
JobOutcome runJob(const Context &context, Job job);

/// The same for work that no worker does. `description` must hold all that the
/// result depends on, other than its `filesRead`.
JobOutcome runCached(const Context &context, llvm::StringRef description,
                     llvm::function_ref<llvm::Expected<JobResult>()> work);

/// Has a hit for `result` also check that no file has appeared in `folders`
/// that would be found before one of the headers that it read.
void watchForNewHeaders(llvm::ArrayRef<std::string> folders, JobResult &result);

/// Nothing if the file cannot be read.
std::optional<Digest> digestOfFile(const Context &context,
                                   const std::string &path);

/// Nothing if there is no folder to put it in.
std::optional<DiskCache> diskCacheFor(const Options &options,
                                      const Environment &environment);
ServerAddress serverAddressFor(const Options &options,
                               const Environment &environment);
/// Where the hashes of large tools are remembered.
DiskCache toolDigestsIn(const DiskCache &cache);

} // namespace kiln
