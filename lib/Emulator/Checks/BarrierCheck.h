// Finds barriers that only some waves of a workgroup reach. The hardware counts
// arrivals, wherever they are, and lets the others go on once a wave has ended.
#pragma once

#include "Emulator/Checks/Findings.h"

namespace kiln::emulator {

/// For one workgroup.
class BarrierCheck {
public:
  BarrierCheck(U64 group, unsigned waveCount)
      : group(group), arrivals(waveCount) {}

  void arrive(const Step &step);
  /// All waves have ended.
  void judge(Findings &findings) const;

private:
  struct Visits {
    Site site;
    /// As bits.
    U32 waves = 0;
    /// The latest of its waves' arrivals, counted from 1.
    U64 lastArrival = 0;
  };
  void judgeUnevenCounts(Findings &findings) const;

  U64 group;
  /// In the order in which they were first reached.
  std::vector<Visits> barriers;
  std::vector<U64> arrivals;
  /// The number of the arrival that the waves are making, and where the first
  /// of them made it.
  U64 round = 0;
  size_t firstOfRound = 0;
  /// The pairs of barriers at which waves have met.
  std::set<std::pair<size_t, size_t>> meetings;
};

} // namespace kiln::emulator
