// The checks of AMD machine code, and what they share.
#pragma once

#include "Analysis/Dataflow.h"
#include "Binary/Amd/CodeObject.h"
#include "Isa/ChipRules.h"
#include "Job/Finding.h"

namespace kiln::analysis {

/// A finding whose places are still steps.
struct Problem {
  Finding::Kind kind;
  const Step *step;
  /// As in `Finding`, but the step's text comes before `opening`.
  std::string opening;
  std::vector<const Step *> related;
  std::string closing;
  std::vector<std::string> insert;
  const Step *insertBefore = step;
  unsigned strength = 0;
  /// What is unchecked for one reason is said once for each kernel. This tells
  /// reasons apart that have the same `opening`.
  llvm::StringRef topic;
};
using Problems = std::vector<Problem>;

struct CheckedKernel {
  const rewrite::KernelEntry &entry;
  KernelDescriptor descriptor;
};

struct CheckedCode {
  rewrite::Routines &routines;
  const isa::ChipRules &chip;
  const FlowGraph &graph;
  /// For each of the graph's roots; null for a function.
  std::vector<const CheckedKernel *> kernels;
  /// As in `CheckTask`.
  bool isForRepair;

  Finding::Kind kindOfDoubt(Finding::Kind ifCertain) const {
    return isForRepair ? ifCertain : Finding::Unchecked;
  }
  unsigned waveSizeOf(const Step &step) const {
    return routines.program.pieces[graph.blocks[step.block].piece].waveSize;
  }
};

/// Follows all paths forward. `advance` takes a step, the state before it, and
/// a list for its problems. It goes on as if their cures were in place, so that
/// one cure is not asked for many times.
template <typename State, typename Advance>
void followPaths(const FlowGraph &graph, std::vector<State> states,
                 Problems &problems, Advance advance) {
  std::map<const Block *, Problems> byBlock;
  Problems found;
  solve<Direction::Forward>(graph, states,
                            [&](const Block &block, State state) {
                              for (const Step &step : graph.stepsOf(block))
                                advance(step, state, found);
                              // Only a block's last turn has seen all ways to
                              // it.
                              byBlock.erase(&block);
                              if (!found.empty())
                                byBlock[&block] = std::exchange(found, {});
                              return state;
                            });
  for (auto &[block, ofBlock] : byBlock)
    llvm::append_range(problems, ofBlock);
}

/// Whether control leaves the graph at `step`, and comes back after it.
inline bool isOpaqueCall(const FlowGraph &graph, const Step &step) {
  return step.instruction->movesControl() &&
         graph.blocks[step.block].exit == Block::OpaqueCall;
}

void checkWaits(const CheckedCode &code, Problems &problems);
void checkHazards(const CheckedCode &code, Problems &problems);
void checkSgprRewrites(const CheckedCode &code, Problems &problems);
void checkPartialForwarding(const CheckedCode &code, Problems &problems);
void checkUnwrittenReads(const CheckedCode &code, Problems &problems);

} // namespace kiln::analysis
