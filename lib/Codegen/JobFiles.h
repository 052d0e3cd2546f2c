// Watches which files a job uses, in the worker and in the programs it runs.
#pragma once

#include "Job/Job.h"

namespace kiln {

/// Also enters the user's folder, if the job names it.
llvm::Error startWatching(const Job &job);
/// Fills in the result's `sightings`.
void stopWatching(const Job &job, JobResult &result);

/// For a `Command` of the job in progress.
llvm::Expected<const FileWatch *> watchForProgram(const Tools &tools);

/// Goes back to the root folder, where a worker is between jobs.
void leaveUsersFolder();

} // namespace kiln
