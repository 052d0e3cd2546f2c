// Logs every file that the process opens or looks for, by taking the place of
// the C library's functions. The worker is linked with it, and other programs
// get it through LD_PRELOAD.
#pragma once

#include "Watch/Log.h"

#include <fcntl.h>

namespace kiln::watch {

/// -1 ends the logging.
void logTo(int descriptor);

/// Adds a record, and leaves `errno` as it is.
void note(Access access, const char *path, int folder = AT_FDCWD);

} // namespace kiln::watch
