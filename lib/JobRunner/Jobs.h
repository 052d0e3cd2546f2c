// Runs jobs through the cache.
#pragma once

#include "JobRunner/Context.h"

namespace kiln {

struct JobOutcome {
  JobResult result;
  bool cached = false;
};

/// Turns an error into a failed outcome, with a diagnostic about the input.
JobOutcome withErrorsInside(llvm::Expected<JobOutcome> attempt);

/// A problem of any kind comes back as a diagnostic of the result.
JobOutcome runJob(const Context &context, Job job);

/// What a job's cache key is the hash of: all of the job, but with the content
/// of its tools in place of their paths.
std::string describeJob(const Job &job,
                        const std::vector<std::optional<Digest>> &toolDigests,
                        llvm::StringRef llvmIdentity);

/// As `runJob`, for work that no worker does. `description` must hold all that
/// the result depends on, other than its `filesRead`.
JobOutcome runCached(const Context &context, llvm::StringRef description,
                     llvm::function_ref<llvm::Expected<JobResult>()> work);

/// The lines for `--time`, with why `step` was not cached, if it was not.
std::vector<std::string> savingsOf(const JobResult &result,
                                   llvm::StringRef step);

/// Runs `job`. Its warnings are appended, and its errors are the error. Neither
/// names the job's input.
llvm::Expected<JobResult> runQuietJob(const Context &context, Job job,
                                      std::vector<Diagnostic> &warnings);

} // namespace kiln
