#pragma once

#include "Emulator/BoundInstruction.h"

#include <array>
#include <optional>
#include <vector>

namespace kiln::emulator {

/// The loads of one wave that no `s_waitcnt` has covered yet. The emulator
/// completes a load at once; this is what finds the code that relies on that.
class PendingLoads {
public:
  struct Conflict {
    /// "reads v2 before ...".
    std::string message;
    std::optional<unsigned> lane;
  };

  void reset(const Config &config);
  bool empty() const { return loads.empty(); }

  /// Counts an operation of `instruction`.
  void count(const BoundInstruction &instruction) {
    for (unsigned set = instruction.orderedCounters; set; set &= set - 1)
      ++issued[std::countr_zero(set)];
  }
  /// The operation counted last writes `lanes` of `registers`, with `event`.
  void expect(const BoundInstruction &load, const Operand &registers,
              uint64_t lanes, isa::Event event);
  void wait(const isa::Waits &waits);

  /// A quick test that lets most uses pass.
  bool mayConflict(const Operand &registers) const {
    const uint16_t *counts = &writers[slotOf(registers)];
    for (unsigned offset = 0; offset < registers.count; ++offset)
      if (counts[offset])
        return true;
    return false;
  }
  /// `events` are those of the instruction that makes the use.
  std::optional<Conflict> findConflict(const RegisterUse &use, uint64_t lanes,
                                       isa::Events events);

private:
  struct Load {
    const BoundInstruction *instruction;
    Operand registers;
    uint64_t lanes;
    uint8_t counter;
    bool isOrdered;
    /// How many operations its counter had counted, with this one.
    uint64_t ticket;
  };

  static unsigned slotOf(const Operand &registers) {
    return registers.index +
           (registers.kind == Operand::Vector ? sgpr::count : 0);
  }
  void mark(const Operand &registers, int change);
  void retireOverflow();
  /// The highest value of its counter at which `load` is sure to be done.
  uint64_t countThatCovers(const Load &load) const {
    return load.isOrdered ? issued[load.counter] - load.ticket : 0;
  }

  const Config *config = nullptr;
  llvm::ArrayRef<isa::Counter> counters;
  std::vector<Load> loads;
  std::array<uint16_t, sgpr::count + maxVectorRegisters> writers = {};
  std::array<uint64_t, isa::maxCounters> issued = {};
};

} // namespace kiln::emulator
