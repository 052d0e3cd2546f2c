#pragma once

#include "Codegen/Compilation.h"

namespace kiln {

/// Refuses a linked code object in which a kernel can reach a register that
/// its descriptor does not give it: through a linked object, inline assembly or
/// raw words. On a GPU, such a register reads as zero and loses writes.
llvm::Error checkFinishedCode(Compilation &compilation);

} // namespace kiln
