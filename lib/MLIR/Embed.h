#pragma once

#include "Job/Job.h"

namespace kiln {

/// Prints `source` with a gpu.binary of the task's objects in place of each
/// gpu.module.
llvm::Error embedObjects(const Artifact &source, const EmbedTask &task,
                         JobResult &result);

} // namespace kiln
