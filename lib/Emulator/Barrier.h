#pragma once

#include <cstdint>

namespace kiln::emulator {

/// A workgroup's barrier, as gfx12 shows it: a wave signals that it has come,
/// and later waits until all have. The older `s_barrier` does both. Each member
/// has a bit for each wave.
struct Barrier {
  /// Completes the barrier if all waves have signalled, other than those that
  /// have ended.
  void settle() {
    if (!signalled || live & ~signalled)
      return;
    completed |= signalled;
    signalled = 0;
  }
  /// Whether `wave` may go on from its wait.
  bool letsPass(uint32_t wave) {
    bool passes = completed & wave;
    completed &= ~wave;
    return passes;
  }

  uint32_t live = 0;
  uint32_t signalled = 0;
  /// Those that have yet to wait for a barrier that is complete.
  uint32_t completed = 0;
};

} // namespace kiln::emulator
