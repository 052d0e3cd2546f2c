// Barriers for a whole grid. The device library (ockl's cg.cl) has two ways. On
// gfx942, gfx950 and from gfx11 on, it counts arrivals in a record that the
// runtime passes, and polls that. Elsewhere it uses the hardware's "global wave
// sync", GWS, which the runtime sets up before the launch.
#pragma once

#include "Emulator/Wave.h"

#include <mutex>

namespace kiln::emulator {

/// What one cooperative launch has of both. Thread-safe.
class GridSync {
public:
  GridSync(U32 groupCount, U64 itemCount);

  /// What `hidden_multigrid_sync_arg` points to.
  AddressSpace::Range record() const;

  /// `ds_gws_init`: the next barrier of `resource` is for `others` + 1 waves.
  void initialize(unsigned resource, U32 others);
  /// `ds_gws_barrier`. `others` is for the barrier after this one.
  void arrive(Wave &wave, unsigned resource, U32 others);
  static bool letsPass(const Wave &wave) {
    return *wave.gridBarrier != wave.gridBarriersPassed;
  }

  /// How many wait at a barrier that is not complete.
  U32 arrivals() const;

private:
  /// The library's `mg_info`, and the runtime's `MGSyncInfo`.
  struct Record {
    U64 acrossDevices = 0;
    U32 gridId = 0, gridCount = 0;
    U64 itemsBefore = 0, itemCount = 0;
    /// Arrivals in the low half, and complete barriers in the high half.
    std::atomic<U32> counter = 0;
    U32 unused = 0;
    U32 groupCount = 0;
  };
  struct Resource {
    U32 missing = 0, queued = 0;
    std::atomic<U32> completed = 0;
  };

  alignas(64) Record shared;
  std::mutex mutex;
  std::array<Resource, 64> resources;
  std::atomic<U32> waiting = 0;
};

constexpr const char *needsCooperativeLaunch =
    "a grid-wide barrier needs a cooperative launch, as by "
    "hipLaunchCooperativeKernel";

} // namespace kiln::emulator
