// A register is alive if some path has written it and some path will read it.
// The second alone would count the undefined values that compilers read.

#include "Analysis/Liveness.h"

#include "Analysis/Dataflow.h"

namespace kiln::analysis {

static void stepBack(const Instruction &instruction, RegisterSet &needed) {
  for (const Use &use : instruction.uses)
    if (use.access == Use::Write && use.registers.part == isa::Whole &&
        instruction.loadedPart == isa::Whole)
      needed.remove(use.registers);
  for (const Use &use : instruction.uses)
    // DPP keeps the lanes that it leaves, and compilers seldom mind which.
    if (use.registers.file != Sgprs && use.access != Use::Write &&
        (use.access == Use::Read || !instruction.hasDpp))
      needed.add(use.registers);
}

static void stepOn(const Instruction &instruction, RegisterSet &written) {
  for (const Use &use : instruction.uses)
    if (use.access == Use::Write)
      written.add(use.registers);
  if (instruction.isCall() || instruction.indexesRegisters)
    written.addFile(Vgprs);
}

Liveness::Liveness(const FlowGraph &graph, llvm::ArrayRef<RegisterSet> given)
    : graph(graph), neededAtEnd(graph.blocks.size()),
      writtenAtStart(graph.blocks.size()) {
  for (auto [entry, registers] : llvm::zip(graph.entries, given))
    if (entry)
      writtenAtStart[*entry].join(registers);
  solve<Direction::Forward>(graph, writtenAtStart,
                            [&](const Block &block, RegisterSet written) {
                              for (const Step &step : graph.stepsOf(block))
                                stepOn(*step.instruction, written);
                              return written;
                            });
  solve<Direction::Backward>(
      graph, neededAtEnd, [&](const Block &block, RegisterSet needed) {
        for (const Step &step : llvm::reverse(graph.stepsOf(block)))
          stepBack(*step.instruction, needed);
        return needed;
      });
}

std::vector<RegisterSet> Liveness::before(const Block &block) const {
  size_t index = &block - graph.blocks.data();
  llvm::ArrayRef<Step> steps = graph.stepsOf(block);
  std::vector<RegisterSet> alive(steps.size());
  RegisterSet needed = neededAtEnd[index];
  for (size_t at = steps.size(); at-- > 0;) {
    stepBack(*steps[at].instruction, needed);
    alive[at] = needed;
  }
  RegisterSet written = writtenAtStart[index];
  for (auto [step, own] : llvm::zip(steps, alive)) {
    own.keepOnly(written);
    stepOn(*step.instruction, written);
  }
  return alive;
}

std::vector<uint16_t> loopDepthsOf(const FlowGraph &graph) {
  std::vector<uint16_t> depths(graph.blocks.size());
  // One more than the header of the latest loop that each block was found in.
  std::vector<uint32_t> marks(graph.blocks.size());
  for (auto [header, block] : llvm::enumerate(graph.blocks)) {
    // A loop is what leads back to its header without leaving through it.
    auto pending = block.predecessors;
    while (!pending.empty()) {
      uint32_t next = pending.pop_back_val();
      if (next < header || std::exchange(marks[next], header + 1) == header + 1)
        continue;
      ++depths[next];
      if (next != header)
        llvm::append_range(pending, graph.blocks[next].predecessors);
    }
  }
  return depths;
}

} // namespace kiln::analysis
