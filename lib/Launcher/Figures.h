// Limits and reports for the code that a command of a build has finished.
#pragma once

#include "Launcher/CachedTool.h"

namespace kiln {

/// For the session of a build, whose requests see only a part of its code.
Options withoutLimits(Options options);
/// Whether the options ask for the figures of the finished code.
bool wantsFigures(const Options &options);

/// Gives `record` the log, with the spills if they are wanted. What ptxas says
/// only for that is not printed.
llvm::Expected<ToolOutcome> runPtxas(const Build &build, Words words,
                                     DeviceRecord &record);

llvm::Error checkAndSaveFigures(const Build &build, const Attempt &attempt,
                                Result &result);

} // namespace kiln
