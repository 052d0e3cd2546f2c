#pragma once

#include "Job/Report.h"

namespace kiln {

/// What `diff` found, for people.
void printChanges(llvm::raw_ostream &stream, const Comparison &comparison);

} // namespace kiln
