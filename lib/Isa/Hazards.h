// Pairs of instructions that the hardware does not keep apart by itself.
#pragma once

#include "Isa/Instruction.h"

#include "llvm/ADT/ArrayRef.h"

namespace kiln::isa {

/// What counts as distance between the two.
struct Spacing {
  /// As much as any hazard needs.
  static constexpr unsigned enough = 64;

  /// An instruction that is enough. Wait states have none.
  llvm::StringLiteral remedy;
  unsigned (*distanceOf)(const Instruction &between);
  /// If set, a distance that passes this is enough too.
  bool (*isEnough)(unsigned distance) = nullptr;
};
/// Each instruction is one wait state, and `s_nop N` is N + 1.
extern const Spacing waitStates;

/// The counts in the operand of `s_waitcnt_depctr`, as masks.
namespace alu {
constexpr uint16_t scalarResults = 0x1, vccResults = 0x2, memorySources = 0x1c,
                   sgprResults = 0xe00, vgprResults = 0xf000;
/// Whether `instruction` waits until that count is 0.
inline bool drains(const Instruction &instruction, uint16_t count) {
  return instruction.kind == Instruction::WaitForAlu &&
         !(instruction.encoding & count);
}
/// Memory takes its operands only once all results have been written.
inline bool finishesVgprResults(const Instruction &instruction) {
  return instruction.unit >= Unit::VectorMemory ||
         drains(instruction, vgprResults);
}
} // namespace alu

struct Hazard {
  using Test = bool (*)(const OpcodeFacts &);
  enum Source : uint8_t {
    WaitStateTable,
    MatrixTable,
    /// It holds only with XNACK on.
    Replay,
    Llvm,
    /// LLVM keeps to it, but the manual has a narrower rule, and AMD's own
    /// hand-written kernels keep only to that.
    LlvmAlone
  };

  int distanceAfter(const Instruction &earlier) const {
    return distance + (addsPasses ? earlier.passes : 0);
  }
  /// Where to read about it.
  llvm::StringRef citation() const;

  Source source;
  llvm::StringLiteral name;
  Test first;
  bool (*link)(const Instruction &first, const Instruction &second);
  Test second;
  int distance;
  bool addsPasses = false;
  const Spacing *spacing = &waitStates;
  /// If set, it arises only with such an instruction between the two.
  Test through = nullptr;
};

/// The groups that `ChipRules` puts together.
namespace hazards {
extern const llvm::ArrayRef<Hazard> gfx9, fromGfx942, gfx950, gfx101, gfx110,
    fromGfx11, permutes;
namespace matrices {
extern const llvm::ArrayRef<Hazard> gfx908, gfx90a, fromGfx90a, fromGfx942,
    gfx950;
} // namespace matrices
/// These hold where XNACK may be on, which repeats a clause after a page fault.
extern const llvm::ArrayRef<Hazard> scalarReplay, vectorReplay;
} // namespace hazards

} // namespace kiln::isa
