#pragma once

#include "Job/Request.h"

namespace kiln {

constexpr Option limitOptions[] = {Option::MaxRegisters, Option::MaxSpills,
                                   Option::MinOccupancy};
bool hasLimits(const Options &options);

/// Applies `max-registers`, `max-spills` and `min-occupancy` to the report.
void checkLimits(const Options &options, Result &result);

} // namespace kiln
