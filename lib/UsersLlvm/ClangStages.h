// The stages for `--llvm`: the user's clang links, optimises, generates code
// and assembles. lld and ptxas finish, as they do for kiln's own LLVM.
#pragma once

#include "Codegen/StageLoop.h"

namespace kiln {

extern const StageTable clangStages;

/// Runs an `Import` job on LLVM IR: finds the target that it names.
llvm::Error importWithClang(const Job &job, JobResult &result);

} // namespace kiln
