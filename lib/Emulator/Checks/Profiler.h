#pragma once

#include "Emulator/Checks/Observer.h"

namespace kiln::emulator {

/// Counts what each instruction does.
std::unique_ptr<Observer> makeProfiler(const Dispatch &dispatch);

} // namespace kiln::emulator
