#pragma once

#include "Job/Job.h"

namespace kiln {

/// Does any task. All jobs of a process must have the same --mllvm options.
void perform(const Job &job, JobResult &result);

} // namespace kiln
