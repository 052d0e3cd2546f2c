#pragma once

#include "Emulator/Host/GridSync.h"

namespace kiln::emulator {

/// What the runtime does for one launch while it runs. Thread-safe.
class HostServices {
public:
  /// Only a cooperative launch has it.
  std::optional<GridSync> grid;
};

} // namespace kiln::emulator
