#pragma once

#include "Emulator/Checks/Observer.h"

namespace kiln::emulator {

/// Keeps global memory as it was before the launch wrote to it, and names the
/// last store to the address that the launch watches.
std::unique_ptr<Observer> makeJournal(const Dispatch &dispatch);

} // namespace kiln::emulator
