// The two halves of a dual instruction must read from different banks of VGPRs.
// From gfx12 on they may also read the very same register. Later LLVMs make use
// of that, but LLVM 22's assembler allows it only on gfx1250.
#pragma once

namespace kiln {

/// While it is set, the assembler allows that.
inline bool dualHalvesMayShareRegisters = false;

} // namespace kiln
