#pragma once

#include "Emulator/Checks/Observer.h"

namespace kiln::emulator {

/// Looks for races, uses of what was never written, barriers that only some
/// waves reach, and accesses that leave their array in LDS.
std::unique_ptr<Observer> makeSanitizer(const Dispatch &dispatch);

} // namespace kiln::emulator
