#pragma once

#include "Job/Explanation.h"

namespace kiln {

/// Fills in the peak, the holders and the spills from the explanation's trace.
void assignBlame(Explanation &explanation);

} // namespace kiln
