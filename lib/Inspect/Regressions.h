// What `diff --check` fails on.
#pragma once

#include "Job/Request.h"

namespace kiln {

/// Fills in `change.regressions`.
void findRegressions(Change &change);

/// Adds an error about `file` for each one in the comparison of `result`.
void failOnRegressions(const std::string &file, Result &result);

} // namespace kiln
