#pragma once

#include "Job/Job.h"

namespace kiln {

/// Saves a job that crashed its worker in a new temporary folder. The note that
/// is returned has the command that replays it.
Diagnostic saveReproducer(const Job &job, const Environment &environment);

} // namespace kiln
