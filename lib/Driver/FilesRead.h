// The files that a cached result depends on.
#pragma once

#include "Driver/Context.h"

namespace kiln {

/// Has a hit for `result` also check that no file has appeared in `folders`
/// that would be found before one of the headers that it read.
void watchForNewHeaders(llvm::ArrayRef<std::string> folders, JobResult &result);

/// Nothing if the file cannot be read.
std::optional<Digest> digestOfFile(const Context &context,
                                   const std::string &path);

bool areUnchanged(const Context &context, llvm::ArrayRef<FileRead> files);

} // namespace kiln
