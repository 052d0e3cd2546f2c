// Pairs of instructions that the hardware does not keep apart by itself. The
// tables have those that can be told from the two instructions and the ones
// between them; hazards that take a third to arise are not among them.
#pragma once

#include "Isa/Instruction.h"

#include "llvm/ADT/ArrayRef.h"

namespace kiln::isa {

/// What counts as distance between the two.
struct Spacing {
  /// The line that adds some.
  llvm::StringLiteral remedy;
  unsigned (*distanceOf)(const Instruction &between);
};
/// Each instruction is one wait state, and `s_nop N` is N + 1.
extern const Spacing waitStates;

struct Hazard {
  using Test = bool (*)(const Instruction &);

  /// The distance that the two need; 0 if this hazard is not theirs. They must
  /// have their text.
  unsigned between(const Instruction &earlier, const Instruction &later) const {
    return first(earlier) && second(later) && link(earlier, later)
               ? distance + (addsPasses ? earlier.passes : 0)
               : 0;
  }

  llvm::StringLiteral name;
  Test first;
  bool (*link)(const Instruction &first, const Instruction &second);
  Test second;
  int distance;
  bool addsPasses = false;
  const Spacing *spacing = &waitStates;
};

/// The groups that `ChipRules` puts together.
namespace hazards {
extern const llvm::ArrayRef<Hazard> gfx9, gfx908, gfx90a, fromGfx90a,
    fromGfx942, gfx950, gfx101, gfx110, permutes, wmma;
} // namespace hazards

} // namespace kiln::isa
