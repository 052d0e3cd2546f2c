// Poison is a mask of the bits that depend on memory which was never written.
//
// No table says how each opcode spreads it. An instruction that has a poisoned
// operand is run a few times on the side, with other values in those bits, and
// whatever then differs is poisoned. So a select, a mask or a shuffle that
// leaves the bits out gives a clean result.
#pragma once

#include "Emulator/Wave.h"

namespace kiln::emulator {

/// The registers of one wave. Those that nothing wrote count as clean, since
/// compilers copy and spill them freely.
class PoisonedRegisters {
public:
  /// Numbers the loads that poison comes from; 0 is none.
  using Origin = U32;

  bool any() const { return count > 0; }
  void clear();
  /// Of the first of `registers` that has poison.
  Origin originOf(const Operand &registers) const;
  /// The lanes of `registers` that have poison; all, for a scalar.
  U64 lanesOf(const Operand &registers, unsigned laneCount) const;

  /// A wave whose registers hold the masks, with the lanes of `real`. It lasts
  /// until the next call.
  Wave &masks(const Wave &real);
  /// After `registers` were changed there.
  void settle(const Operand &registers, Origin origin);

  /// Follows an instruction that only computes or jumps. If the way on, or the
  /// set of active lanes, depends on poison, returns its origin.
  Origin follow(const Wave &real, const Config &config);

private:
  using Touched = llvm::SmallVector<Operand, 16>;
  static size_t placeOf(const Operand &one) {
    return one.index + (one.kind == Operand::Vector ? sgpr::count : 0);
  }
  bool probe(const Wave &real, const Config &config, const Touched &touched);

  /// Made at the first poison.
  struct Storage {
    Wave wave;
    std::vector<Row> rows;
    std::array<Origin, sgpr::count + maxVectorRegisters> origins = {};
  };
  std::unique_ptr<Storage> storage;
  unsigned count = 0;
};

} // namespace kiln::emulator
