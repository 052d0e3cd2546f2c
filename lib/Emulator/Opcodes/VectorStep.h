#pragma once

#include "Emulator/Opcodes/VectorOperation.h"

namespace kiln::emulator {

/// The part of a register that SDWA or `op_sel` chooses.
struct Field {
  uint8_t offset = 0;
  uint8_t width = 32;
  bool signExtends = false;
  /// For a result: the other bits stay.
  bool keepsRest = false;

  static Field half(bool high) {
    return {uint8_t(high ? 16 : 0), 16, false, true};
  }
};

struct Source {
  Operand operand;
  Type type = Type::None;
  Field field;
  /// In the dword that holds the sign: `abs` clears, then `neg` flips.
  U32 cleared = 0;
  U32 flipped = 0;

  void setSign(bool absolute, bool negated) {
    U32 sign = bitsOf(type) == 16 ? 0x8000 : 0x80000000;
    cleared = absolute ? sign : 0;
    flipped = negated ? sign : 0;
  }
};

/// DPP: the first source comes from another lane.
struct LaneMove {
  /// A number past the last lane stands for no source.
  std::array<uint8_t, maxLanes> from;
  /// By `row_mask` and `bank_mask`.
  U64 enabled = ~U64(0);
  /// A lane without a source gets 0, instead of being left as it is.
  bool fillsZero = false;
  bool readsInactive = false;
};
std::optional<LaneMove> takeLaneMove(Binder &binder);

/// An operation with its operands and modifiers. Packed and dual instructions
/// have two, and compute both before they write either.
struct VectorStep {
  explicit VectorStep(const VectorOperation &operation);

  /// Returns the lanes to write.
  U64 compute(const Wave &wave, Outputs &outputs) const;
  void commit(Wave &wave, Outputs &outputs, U64 lanes) const;
  void run(Wave &wave) const;
  /// Adds `index` to the registers' numbers. Bits 0 to 2 of `operands` choose
  /// sources, and bit 3 the result.
  void runIndexed(Wave &wave, U32 index, unsigned operands) const;

  /// Takes `clamp`, `mul` and `div`.
  void takeOutputModifiers(Binder &binder);
  /// Once all is taken: lets a step without modifiers skip their tests.
  void notePlainness();

  VectorOperation operation;
  std::array<Source, maxSources> sources;
  unsigned sourceCount = 0;
  Operand result;
  Field resultField;
  Operand flagResult;
  bool clamps = false;
  double scale = 1;
  bool hasIeeeMode = true;
  std::optional<LaneMove> laneMove;

private:
  void finishFloats(const Wave &wave, Outputs &outputs) const;
  bool clampsNanIn(const Wave &wave) const {
    return !hasIeeeMode || wave.mode & mode::dx10Clamp;
  }

  U64 computeInFull(const Wave &wave, Outputs &outputs) const;

  /// Without modifiers, and in a mode that has `plainMode` in `modeMask`, the
  /// operation's kernel does all the work.
  bool isPlain = false;
  U32 modeMask = 0, plainMode = 0;
  /// Where in MODE the operation's rounding is; none for integers.
  std::optional<uint8_t> roundingField;
};

VectorStep bindStep(Binder &binder, const VectorOperation &operation);

} // namespace kiln::emulator
