#pragma once

#include "Runtime/FaultText.h"

namespace kiln {

/// The emulator has no timing, so it cannot run into a hazard. These are the
/// ones that `kiln check` finds in the kernel of `launch`, which is in
/// `binary`.
llvm::Expected<std::vector<DescribedFault>>
findHazards(const emulator::Launch &launch, const Blob &binary,
            CodeLines &lines, Session &session);

} // namespace kiln
