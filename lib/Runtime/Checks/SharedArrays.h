#pragma once

#include "Runtime/Kernel.h"
#include "Session/Session.h"
#include "Target/Emulator.h"

namespace kiln {

/// The arrays that `kernel`, which is in `binary`, indexes in LDS. None unless
/// kiln's own LLVM has made that code from its input.
llvm::Expected<std::vector<emulator::SharedArray>>
findSharedArrays(const Kernel &kernel, const Blob &binary, Session &session,
                 const std::atomic<bool> &cancelled);

} // namespace kiln
