#pragma once

#include "Cache/FileDigests.h"
#include "Cache/TieredCache.h"
#include "Job/Request.h"
#include "Workers/Installation.h"
#include "Workers/WorkerPool.h"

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
  FileLedger files = request.files ? *request.files : FileLedger();

  /// For one run of a worker or a tool, starting now.
  Deadline deadline() const {
    return Deadline(options.timeoutSeconds(), request.cancelled);
  }
};

} // namespace kiln
