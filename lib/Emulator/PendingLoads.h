#pragma once

#include "Emulator/Instruction.h"

#include <array>
#include <optional>
#include <vector>

namespace kiln::emulator {

/// The loads of one wave that no `s_waitcnt` has covered yet. The emulator
/// completes a load at once; this is what finds the code that relies on that.
class PendingLoads {
public:
  static constexpr unsigned noWait = ~0U;

  struct Hazard {
    /// "reads v2 before ...".
    std::string message;
    std::optional<unsigned> lane;
  };

  void reset(const Isa &isa);
  bool empty() const { return loads.empty(); }

  /// Counts an operation in each of `queues`.
  void count(uint8_t queues) {
    vectorIssued += (queues & VectorMemory) != 0;
    sharedIssued += (queues & SharedMemory) != 0;
  }
  /// The operation counted last writes `lanes` of `registers`, by `queues`.
  void expect(const Instruction &load, const Operand &registers, uint64_t lanes,
              uint8_t queues);
  void wait(unsigned vmcnt, unsigned lgkmcnt);

  /// A quick test that lets most uses pass.
  bool mayConflict(const Operand &registers) const {
    const uint16_t *counts = &writers[slotOf(registers)];
    for (unsigned offset = 0; offset < registers.count; ++offset)
      if (counts[offset])
        return true;
    return false;
  }
  /// `queues` are those of the instruction that makes the use.
  std::optional<Hazard> findHazard(const RegisterUse &use, uint64_t lanes,
                                   uint8_t queues);

private:
  struct Load {
    const Instruction *instruction;
    Operand registers;
    uint64_t lanes;
    /// Those that it has not yet come out of.
    uint8_t queues;
    uint64_t vectorTicket;
    uint64_t sharedTicket;
  };

  static unsigned slotOf(const Operand &registers) {
    return registers.index +
           (registers.kind == Operand::Vector ? sgpr::count : 0);
  }
  void mark(const Operand &registers, int change);
  void retireOverflow() { wait(maxVmcnt, maxLgkmcnt); }
  std::string neededWait(const Load &load) const;

  static constexpr unsigned maxVmcnt = 63;
  unsigned maxLgkmcnt = 0;
  unsigned firstAccumulator = 0;
  std::vector<Load> loads;
  std::array<uint16_t, sgpr::count + maxVectorRegisters> writers = {};
  uint64_t vectorIssued = 0;
  uint64_t sharedIssued = 0;
};

} // namespace kiln::emulator
