// What happens before what. A wave releases its accesses at a barrier or with
// an atomic, but only those that are over by then: the waits decide that, and
// on some chips a write-back. It acquires what others have released when it
// passes the barrier, or reads the atomic's value.
#pragma once

#include "Emulator/Checks/Observer.h"
#include "Emulator/Checks/Races/Clock.h"
#include "Emulator/Checks/Steps.h"

namespace kiln::emulator {

/// The accesses of one wave that no wait has covered yet.
class Outstanding {
public:
  /// `instruction` starts work at `time`.
  void count(const BoundInstruction &instruction, U32 time,
             const isa::ChipRules &chip);
  /// Of that work, the part which `counter` follows is in `queue`.
  void assign(unsigned counter, Queue queue);
  void wait(const isa::Waits &waits);
  /// Up to when `queue` is over, if that is before `now`.
  U32 doneUpTo(Queue queue, U32 now) const {
    return oldest[queue] ? oldest[queue] - 1 : now;
  }
  void clear() { wait({}); }

private:
  struct Operation {
    U32 time;
    /// How many had been counted in order with this one; 0 if it is not.
    U32 ticket;
    /// As bits.
    uint8_t queues;
  };
  std::array<std::vector<Operation>, isa::maxCounters> operations;
  std::array<U32, isa::maxCounters> issued = {};
  /// 0 where there is none.
  Times oldest = {};
};

struct Knowledge {
  void add(const Knowledge &other) {
    ordered = ordered.joined(other.ordered);
    fresh = fresh.joined(other.fresh);
  }

  Clock ordered;
  /// What was known when the caches were last invalidated.
  Clock fresh;
};

struct WaveOrder {
  Knowledge known;
  /// What `known` says of its own workgroup.
  llvm::ArrayRef<Times> ofGroup;
  Outstanding outstanding;
  U32 time = 0;
  U32 wroteBackAt = 0;
  U32 barriersPassed = 0;
  enum : uint8_t { Nothing, AtBarrier, AtGridBarrier } waiting = Nothing;
  bool hasStoredSinceBarrier = false;
};

class Ordering {
public:
  enum Via : uint8_t { ViaBarrier, ViaShared, ViaGlobal };

  explicit Ordering(const Dispatch &dispatch);

  void start(unsigned unit);
  /// Follows the waits, fences and barriers.
  void before(const Step &step);
  WaveOrder &of(const Step &step) { return waves[step.slot]; }
  /// Notes that the step's instruction has an access under way.
  void assign(const Step &step, Queue queue);

  /// Those of its own accesses that a wave would release now.
  Times releasable(const WaveOrder &wave, Via via) const;
  /// `known`, and `own` for one wave.
  Clock released(const Clock &known, U64 group, unsigned wave,
                 const Times &own) const;
  static void acquire(WaveOrder &wave, U64 group, const Knowledge &more);

private:
  struct Effects {
    isa::Waits waits;
    bool isWait, invalidates, writesBack, waitsAtBarrier, waitsForGrid;
    /// For the accesses of the instruction outside of LDS.
    unsigned counter;
  };
  struct Meeting {
    /// What the waves have brought to the barrier so far.
    Knowledge known;
    std::vector<Times> own;
    /// What they took from the last barrier that was complete.
    Knowledge settled;
    U32 count = 0;
  };

  const Effects &effectsOf(const BoundInstruction &instruction);
  void arrive(const Step &step);
  void pass(const Step &step);
  void writeBack(const Step &step);

  const isa::ChipRules &chip;
  unsigned wavesPerGroup;
  /// A workgroup's global accesses go through one cache, in order.
  bool sharesOneCache;
  std::vector<WaveOrder> waves;
  std::vector<Meeting> meetings;
  Clock ofGrid;
  InstructionTable<Effects> effects;
};

} // namespace kiln::emulator
