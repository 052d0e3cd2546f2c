#pragma once

#include "Job/Request.h"

namespace kiln {

/// Applies `max-registers`, `max-spills` and `min-occupancy` to the report.
void checkLimits(const Options &options, Result &result);

} // namespace kiln
