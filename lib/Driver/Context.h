#pragma once

#include "Cache/FileDigests.h"
#include "Cache/TieredCache.h"
#include "Driver/Installation.h"
#include "Driver/WorkerPool.h"
#include "Job/Request.h"

namespace kiln {

/// What the requests of a session share, within one process.
struct Resources {
  unsigned generation = forkGeneration();
  /// Without it, nothing is cached.
  std::optional<Digest> workerBuild = buildIdOf(workerPath());
  WorkerPool workers;
  TieredCache cache;
  FileDigests digests;
};

/// One request in progress.
struct Context {
  const Request &request;
  /// With the session's defaults.
  Options options;
  const Environment &environment;
  Resources &resources;

  unsigned jobs() const {
    return options.has(Option::Jobs) ? options.integer(Option::Jobs).value_or(1)
                                     : availableCores();
  }
  /// For one run of a worker or a tool, starting now.
  Deadline deadline() const {
    constexpr double defaultSeconds = 600;
    return Deadline(options.number(Option::Timeout).value_or(defaultSeconds),
                    request.cancelled);
  }
};

} // namespace kiln
