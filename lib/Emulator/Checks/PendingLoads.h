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
    const BoundInstruction *load = nullptr;
  };

  void reset(const Config &config);

  /// Counts an operation of `instruction`.
  void count(const BoundInstruction &instruction) {
    for (unsigned set = instruction.orderedCounters; set; set &= set - 1)
      ++issued[std::countr_zero(set)];
  }
  /// The operation counted last writes `lanes` of `registers`. A flat load has
  /// two events, of which `events` chooses.
  void expect(const BoundInstruction &load, const Operand &registers,
              uint64_t lanes, isa::Events events = ~isa::FlatSharedAccess);
  void wait(const isa::Waits &waits);

  /// Quick tests that let most uses pass.
  bool mayConflict(llvm::ArrayRef<RegisterSet::Piece> pieces) const {
    uint64_t common = 0;
#pragma clang loop vectorize(disable) unroll(disable)
    for (RegisterSet::Piece piece : pieces)
      common |= loading.common(piece);
    return common;
  }
  bool mayConflict(const Operand &registers) const {
    return mayConflict(RegisterSet::piecesOf(registers));
  }
  /// `events` are those of the instruction that makes the use.
  std::optional<Conflict> findConflict(const RegisterUse &use, uint64_t lanes,
                                       isa::Events events);

private:
  struct Load {
    const BoundInstruction *instruction;
    Operand registers;
    std::array<RegisterSet::Piece, 2> pieces;
    uint64_t lanes;
    uint8_t counter;
    bool isOrdered;
    /// How many operations its counter had counted, with this one.
    uint64_t ticket;
  };

  void retireOverflow();
  /// The highest value of its counter at which `load` is sure to be done.
  uint64_t countThatCovers(const Load &load) const {
    return load.isOrdered ? issued[load.counter] - load.ticket : 0;
  }

  const Config *config = nullptr;
  llvm::ArrayRef<isa::Counter> counters;
  std::vector<Load> loads;
  RegisterSet loading;
  std::array<uint64_t, isa::maxCounters> issued = {};
};

} // namespace kiln::emulator
