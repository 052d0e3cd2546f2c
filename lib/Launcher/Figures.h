// Limits and reports for the code that a command of a build has finished.
#pragma once

#include "Launcher/Build.h"

namespace kiln {

bool hasLimits(const Options &options);
/// For the session of a build, whose requests see only a part of its code.
Options withoutLimits(Options options);
/// Whether the options ask for the figures of the finished code.
bool wantsFigures(const Options &options);

llvm::Error checkAndSaveFigures(const Build &build, const Attempt &attempt,
                                Result &result);

} // namespace kiln
