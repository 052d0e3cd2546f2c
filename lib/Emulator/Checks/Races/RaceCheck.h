// Finds accesses of two waves to one place, one of them a write, of which
// neither happens before the other. That does not depend on which ran first.
#pragma once

#include "Emulator/Checks/Findings.h"
#include "Emulator/Checks/Races/History.h"
#include "Emulator/Checks/Races/Ordering.h"

namespace kiln::emulator {

class RaceCheck {
public:
  RaceCheck(const Dispatch &dispatch, Findings &findings)
      : dispatch(dispatch), findings(findings), ordering(dispatch),
        units(dispatch.residentGroups) {}

  void start(unsigned unit);
  void before(const Step &step) { ordering.before(step); }
  void access(const Step &step, const SeenAccess &seen);

private:
  class Examination;
  struct Unit {
    History shared;
    bool hasStoredGlobally = false;
  };

  Event eventFor(const Step &step, const SeenAccess &seen,
                 const Transfer &transfer);

  const Dispatch &dispatch;
  Findings &findings;
  Ordering ordering;
  std::vector<Unit> units;
  History global;
  /// For global memory, and for LDS.
  std::array<InstructionTable<Intent>, 2> intents;
};

} // namespace kiln::emulator
