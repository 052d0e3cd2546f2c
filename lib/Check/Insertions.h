// Puts lines into the user's assembly.
#pragma once

#include "Job/Finding.h"

namespace kiln {

/// `source`, with the cures of `findings`, all of which have a line in it.
/// Adds the number of new lines to `count`.
std::string insertCures(llvm::StringRef source,
                        llvm::ArrayRef<const Finding *> findings,
                        size_t &count);

} // namespace kiln
