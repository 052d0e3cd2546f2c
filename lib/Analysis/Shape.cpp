// Describes where all branches and addresses lead, in a way that added waits
// and nops do not change: code is measured in its other instructions.

#include "Analysis/Shape.h"

#include "Support/Digest.h"

using namespace kiln::rewrite;

namespace kiln::analysis {

static bool onlyDelays(const Instruction &instruction) {
  std::optional<isa::Registers> result = instruction.first(Use::Write);
  return llvm::is_contained(
             {Instruction::Nop, Instruction::Wait, Instruction::WaitForAlu},
             instruction.kind) ||
         instruction.isNamed("V_NOP") ||
         (instruction.isNamed("_MOV_B32") &&
          result == instruction.first(Use::Read));
}

CodeShape shapeOf(const MovableCode &program) {
  // The offsets of each piece's other instructions.
  std::vector<std::vector<int64_t>> offsets(program.pieces.size());
  CodeShape shape;
  for (auto [piece, own] : llvm::zip(program.pieces, offsets)) {
    for (auto [word, instruction] : llvm::enumerate(piece.instructions))
      if (instruction && !onlyDelays(*instruction))
        own.push_back(static_cast<int64_t>(4 * word));
    if (piece.hidesAddresses)
      shape.hidingFunctions.push_back(piece.name);
  }
  std::string all;
  for (const Piece &piece : program.pieces)
    for (const auto &[offset, reference] : piece.references) {
      Place target = reference.target.value_or(Place());
      const std::vector<int64_t> &code = offsets[target.piece];
      all += text("{0}:{1} ", target.piece,
                  code.empty()
                      ? target.offset
                      : llvm::lower_bound(code, target.offset) - code.begin());
    }
  shape.digest = Digest::of(all).hex();
  return shape;
}

} // namespace kiln::analysis
