// Where the options and the environment put the cache and the server.
#pragma once

#include "Cache/DiskCache.h"
#include "Job/Options.h"
#include "Workers/Server.h"

namespace kiln {

/// Nothing if there is no folder to put it in.
std::optional<DiskCache> diskCacheFor(const Options &options,
                                      const Environment &environment);
ServerAddress serverAddressFor(const Options &options,
                               const Environment &environment);
/// Where the hashes of large tools are remembered.
DiskCache toolDigestsIn(const DiskCache &cache);

} // namespace kiln
