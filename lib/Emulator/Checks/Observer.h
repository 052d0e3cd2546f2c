#pragma once

#include "Emulator/Wave.h"
#include "Target/Emulator.h"

namespace kiln::emulator {

/// Watches the waves of one thread. With no observer, the scheduler runs a loop
/// that has no call to one.
class Observer {
public:
  virtual ~Observer() = default;
  /// `wave` is about to execute its instruction.
  virtual void before(Wave &wave) = 0;
  /// Called once, by one thread at a time.
  virtual void addTo(LaunchReport &report) const = 0;
};

using Observers = std::vector<std::unique_ptr<Observer>>;
/// Those that `launch` asks for.
Observers observersFor(const Launch &launch);

} // namespace kiln::emulator
