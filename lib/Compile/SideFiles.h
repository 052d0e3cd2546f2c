// What a unit writes beside the outputs, even if it failed: its dump, and the
// IR that the JIT variables ask for.
#pragma once

#include "JobRunner/Context.h"
#include "UserFiles/Unit.h"

namespace kiln {

/// IR that would overwrite something is dropped with a warning, since a
/// variable is set for a whole program.
llvm::Error claimSideFiles(const Context &context, const Unit &unit,
                           BuiltUnit &built);
llvm::Error writeSideFiles(const Context &context, const Unit &unit,
                           BuiltUnit &built);

} // namespace kiln
