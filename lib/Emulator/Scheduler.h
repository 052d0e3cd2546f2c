#pragma once

#include "Emulator/Dispatch.h"

namespace kiln::emulator {

/// Runs all workgroups, spread over threads, until they end or one faults.
/// They start in order, so one may wait for an earlier one. Those of a
/// cooperative launch all start at once, and take turns.
LaunchReport runWorkgroups(const Dispatch &dispatch);

} // namespace kiln::emulator
