#pragma once

#include "Job/Job.h"

namespace kiln {

/// Gives LLVM the values of --mllvm.
llvm::Error applyLlvmOptions(const Options &options);

/// Prints what -time-passes has measured.
void printLlvmTimers(JobResult &result);

} // namespace kiln
