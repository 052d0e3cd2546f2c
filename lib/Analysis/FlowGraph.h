// The instructions that control can come to, as blocks with edges between them.
// Data among the code is never taken for instructions.
#pragma once

#include "Rewrite/Routines.h"

namespace kiln::analysis {

using isa::Instruction;
using isa::Use;
using rewrite::Piece;
using rewrite::Place;

/// An instruction at a place in the code.
struct Step {
  const Instruction *instruction;
  uint32_t offset;
  uint32_t block;
};

struct Block {
  /// How it ends, other than by going to its successors.
  enum Exit : uint8_t {
    Ordinary,
    /// Its last instruction calls code that is not in the graph, and its
    /// successors include the place that the call returns to.
    OpaqueCall,
    /// Its last instruction may jump to a place that is not known.
    UnknownJump,
    /// What follows it is no code.
    RunsOff
  };
  uint32_t piece = 0;
  /// Its steps are those from `begin` up to `end`. There is at least one.
  uint32_t begin = 0, end = 0;
  /// The first of the roots from which it is reached.
  uint32_t root = 0;
  Exit exit = Ordinary;
  llvm::SmallVector<uint32_t, 2> successors, predecessors;
};

struct FlowGraph {
  enum class Calls : uint8_t {
    /// Edges lead into each callee that is known, and back.
    Follow,
    /// Every call is opaque.
    StepOver
  };
  /// `roots` are places in `routines.program`, which must outlive this.
  FlowGraph(rewrite::Routines &routines, llvm::ArrayRef<Place> roots,
            Calls calls);

  llvm::ArrayRef<Step> stepsOf(const Block &block) const {
    return llvm::ArrayRef(steps).slice(block.begin, block.end - block.begin);
  }
  uint32_t numberOf(const Step &step) const { return &step - steps.data(); }
  Place placeOf(const Step &step) const {
    return {blocks[step.block].piece, step.offset};
  }

  std::vector<Step> steps;
  /// In reverse postorder, so only a loop has an edge to an earlier block.
  std::vector<Block> blocks;
  /// The block at each root; none if there is no code.
  std::vector<std::optional<uint32_t>> entries;
};

} // namespace kiln::analysis
