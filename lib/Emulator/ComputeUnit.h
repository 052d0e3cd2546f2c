#pragma once

#include "Emulator/Progress.h"

namespace kiln::emulator {

/// Finds a state that recurs, in constant memory (Brent's method).
class CycleFinder {
public:
  bool recurs(U64 state) {
    if (steps > 0 && state == remembered)
      return true;
    if (std::has_single_bit(++steps))
      remembered = state;
    return false;
  }

private:
  U64 remembered = 0;
  U64 steps = 0;
};

/// Holds one workgroup at a time.
class ComputeUnit {
public:
  enum Outcome : uint8_t {
    PassedBarrier,
    /// Its waves have used up their turns.
    Busy,
    Ended,
    Stopped
  };

  ComputeUnit(const Dispatch &dispatch, Progress &progress, size_t number)
      : number(number), dispatch(dispatch), progress(progress),
        waves(dispatch.wavesPerGroup),
        vectors(waves.size() * dispatch.kernel.vectorRegisters),
        shared(dispatch.sharedBytes / 4) {}

  /// False if the launch must stop.
  bool divideMemory();
  void start(U64 newGroup);
  /// Gives each wave a turn.
  Outcome runRound(const Observers &observers);
  /// Starts the next workgroup that no unit has taken. False if there is none,
  /// or the launch must stop.
  bool startNext();
  /// Runs workgroups one after another, while there are any left.
  void runGroups(const Observers &observers);

  const size_t number;

private:
  /// Lets those waves go on whose barrier is complete; false if there are none.
  bool passBarrier();
  Outcome finish(const Observers &observers);
  bool mayGoOn();
  bool isStuck();
  void reportStuck(const Wave &wave);
  void watchAfresh();
  U64 fingerprint() const;
  Wave *firstWave(Wave::State state);
  /// One that does not depend on its own workgroup to go on.
  Wave *firstBusyWave();
  void report(const Wave &wave, LaunchFinding::Kind kind,
              const std::string &problem,
              const BoundInstruction *other = nullptr);

  const Dispatch &dispatch;
  Progress &progress;
  U64 group = 0;
  std::array<U32, 3> groupId = {};
  std::vector<Wave> waves;
  std::vector<Row> vectors;
  std::vector<U32> shared;
  Pages scratch;
  Barrier barrier;
  CycleFinder cycles;
  U64 watchedSince = 0;
  bool pollsGlobal = false;
  U64 rounds = 0;
  unsigned groupsStarted = 0;
};

} // namespace kiln::emulator
