// In wave64 on gfx11, a vector instruction must not take one source from just
// before a scalar write to EXEC, and another from just after it. The limits are
// those of LLVM's fixVALUPartialForwardingHazard. They are so short that each
// instruction simply looks back along all ways to it.

#include "Analysis/Checks.h"
#include "Isa/HazardTests.h"

#include "llvm/ADT/DenseSet.h"

namespace kiln::analysis {
namespace {

/// In vector instructions: between the two writers, and after the later one.
constexpr int mostBetween = 2, mostAfter = 4;

/// What a way back has met so far.
struct Search {
  auto operator<=>(const Search &) const = default;

  /// The step before which to go on.
  const Step *at;
  int vectorInstructions = 0;
  /// A bit for each use whose writer has been found.
  unsigned written = 0;
  /// `vectorInstructions` at the latest of those.
  int latestWriter = -1;
  bool hasPassedExec = false;
};

} // namespace

/// The earlier of the two writers; null if there is no hazard.
static const Step *findEarlyWriter(const FlowGraph &graph, const Step &user,
                                   const llvm::DenseSet<const Step *> &cured) {
  std::vector<Search> ways = {{&user}};
  std::set<Search> seen;
  auto meet = [&](Search way, const Step &step) -> const Step * {
    const Instruction &earlier = *step.instruction;
    unsigned before = way.written;
    for (auto [index, use] : llvm::enumerate(user.instruction->uses))
      if (earlier.isVector() && use.access == Use::Read &&
          use.registers.file == Vgprs &&
          earlier.touches(Use::Write, use.registers))
        way.written |= 1 << index;
    if (way.written != before && way.hasPassedExec)
      return &step;
    if (way.written && !before)
      way.latestWriter = way.vectorInstructions;
    way.vectorInstructions += earlier.isVector();
    way.hasPassedExec |= way.written && earlier.unit == isa::Unit::Scalar &&
                         isa::tests::uses(earlier, Use::Write, isa::sgpr::exec);
    way.at = &step;
    int limit = way.written ? way.latestWriter + 1 + mostBetween : mostAfter;
    bool startsBlock = graph.numberOf(step) == graph.blocks[step.block].begin;
    if (way.vectorInstructions <= limit &&
        !isa::alu::finishesVgprResults(earlier) && !cured.contains(&step) &&
        (!startsBlock || seen.insert(way).second))
      ways.push_back(way);
    return nullptr;
  };
  while (!ways.empty()) {
    Search way = ways.back();
    ways.pop_back();
    const Block &block = graph.blocks[way.at->block];
    if (graph.numberOf(*way.at) != block.begin) {
      if (const Step *writer = meet(way, way.at[-1]))
        return writer;
      continue;
    }
    for (uint32_t from : block.predecessors)
      if (const Step *writer =
              graph.blocks[from].exit == Block::OpaqueCall
                  ? nullptr
                  : meet(way, graph.stepsOf(graph.blocks[from]).back()))
        return writer;
  }
  return nullptr;
}

void checkPartialForwarding(const CheckedCode &code, Problems &problems) {
  if (!(code.chip.quirks & isa::PartialForwarding))
    return;
  llvm::DenseSet<const Step *> cured;
  for (const Block &block : code.graph.blocks)
    for (const Step &step : code.graph.stepsOf(block)) {
      if (!step.instruction->isVector() || code.waveSizeOf(step) != 64)
        continue;
      if (const Step *writer = findEarlyWriter(code.graph, step, cured)) {
        cured.insert(&step);
        problems.push_back(
            {Finding::Hazard,
             &step,
             " comes too soon after ",
             {writer},
             ": results from both sides of a write to EXEC (LLVM's "
             "GCNHazardRecognizer)",
             {"s_waitcnt_depctr 0xfff"}});
      }
    }
}

} // namespace kiln::analysis
