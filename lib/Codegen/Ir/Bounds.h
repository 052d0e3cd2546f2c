#pragma once

#include "Job/Job.h"

namespace kiln {

/// Runs a `BoundTask`.
llvm::Error changeBounds(const Artifact &ir, const BoundTask &task,
                         Bounded &made);

} // namespace kiln
