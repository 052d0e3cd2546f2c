// Which instruction made the value in each register. A move, a spill and a
// reload make nothing: they pass a maker on.
#pragma once

#include "Analysis/FlowGraph.h"
#include "Analysis/RegisterSet.h"

namespace kiln::analysis {

/// An instruction that moves registers to or from a place that holds spills.
struct SpillAccess {
  isa::Registers registers;
  bool isStore = false;
  /// Stands for the first word's place; the next ones follow it.
  uint64_t slot = 0;
};

class Makers {
public:
  /// The numbers of steps, plus one, by `RegisterSet`'s slots and those of
  /// spills. 0 is what the function was given.
  struct State {
    /// The later maker wins, which in a loop is the one inside it.
    bool join(const State &other);
    uint32_t of(const isa::Registers &registers) const;

    std::array<uint32_t, RegisterSet::slots> registers = {};
    std::map<uint64_t, uint32_t> slots;
  };

  Makers(rewrite::Routines &routines, const FlowGraph &graph, bool spillsVgprs,
         bool spillsSgprs);

  const SpillAccess *spillAt(const Step &step) const;
  const State &atStartOf(const Block &block) const {
    return states[&block - graph.blocks.data()];
  }
  void advance(const Step &step, State &state) const;

private:
  const FlowGraph &graph;
  llvm::DenseMap<const Step *, SpillAccess> spills;
  std::vector<State> states;
};

} // namespace kiln::analysis
