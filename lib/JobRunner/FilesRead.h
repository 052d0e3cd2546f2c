// The files that a cached result depends on.
#pragma once

#include "JobRunner/Context.h"

namespace kiln {

/// Nothing if the file cannot be read.
std::optional<Digest> digestOfFile(const Context &context,
                                   const std::string &path);

/// Adds `seen` to the result's `filesRead`. A file that is no longer as the
/// compiler found it keeps the result out of the cache.
void confirmSightings(const Context &context, Sightings seen,
                      JobResult &result);

/// Adds those of `more` that `files` lack, or have only looked at.
void mergeFilesRead(std::vector<FileRead> &files,
                    llvm::ArrayRef<FileRead> more);

bool areUnchanged(const Context &context, llvm::ArrayRef<FileRead> files);

} // namespace kiln
