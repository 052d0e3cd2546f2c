// Follows a kernel and each function that it calls by itself, and finds where
// the most vector registers are alive, what made their values, and the spills.

#include "Analysis/Pressure.h"

#include "Analysis/Liveness.h"
#include "Analysis/Makers.h"
#include "Binary/Amd/CodeObject.h"
#include "Binary/LineTable.h"

using namespace kiln::analysis;
using namespace kiln::rewrite;

namespace kiln {
namespace {

class Tracer {
public:
  Tracer(Routines &routines, LineTable &lines, const FlowGraph &graph)
      : routines(routines), lines(lines), graph(graph),
        depths(loopDepthsOf(graph)), counts(graph.steps.size()) {}
  RegisterTrace run(const TraceTask::Kernel &kernel, bool wantsListing);

private:
  std::pair<const Step *, RegisterSet> findPeak();
  uint32_t indexOf(const Step &step);
  std::optional<uint32_t> indexOfMaker(uint32_t maker) {
    return maker ? std::optional(indexOf(graph.steps[maker - 1]))
                 : std::nullopt;
  }

  Routines &routines;
  LineTable &lines;
  const FlowGraph &graph;
  std::vector<uint16_t> depths, counts;
  RegisterTrace trace;
  std::map<Place, uint32_t> listed;
};

} // namespace

uint32_t Tracer::indexOf(const Step &step) {
  Place place = graph.placeOf(step);
  auto [known, isNew] = listed.try_emplace(place, trace.instructions.size());
  if (isNew) {
    const Piece &piece = routines.program.pieces[place.piece];
    RegisterTrace::Instruction &entry =
        trace.instructions.emplace_back(RegisterTrace::Instruction{
            .address = piece.address + place.offset,
            .text = routines.textAt(place),
            .liveRegisters = counts[graph.numberOf(step)],
            .loopDepth = depths[step.block],
            .function = place.offset ? "" : piece.name});
    setLine(trace, entry, lines.linesAt(entry.address, /*inFull=*/true));
  }
  return known->second;
}

std::pair<const Step *, RegisterSet> Tracer::findPeak() {
  // A function's arguments are in the first 32. The others that it reads before
  // it writes them are its caller's, which it only saves.
  constexpr uint16_t arguments = 32;
  std::vector<RegisterSet> given(graph.entries.size());
  for (RegisterSet &registers : given)
    registers.add(
        {.count = &registers == given.data() ? uint16_t(3) : arguments});
  Liveness liveness(graph, given);
  bool hasOwnFile =
      routines.program.target.amd->family.accumulators == Accumulators::OwnFile;
  std::pair<const Step *, RegisterSet> peak;
  // Among equals, the deepest loop is where it hurts most.
  std::pair<int, int> best = {-1, 0};
  for (const Block &block : graph.blocks) {
    std::vector<RegisterSet> before = liveness.before(block);
    for (auto [step, alive] : llvm::zip(graph.stepsOf(block), before)) {
      // Only the fuller of two separate files counts.
      if (hasOwnFile)
        alive.remove(
            {.file = alive.count(Vgprs) < alive.count(Agprs) ? Vgprs : Agprs,
             .count = RegisterSet::perFile});
      int count = alive.count(Vgprs) + alive.count(Agprs);
      counts[graph.numberOf(step)] = count;
      if (std::pair<int, int> rank{count, depths[step.block]}; rank > best) {
        best = rank;
        peak = {&step, alive};
      }
    }
  }
  return peak;
}

RegisterTrace Tracer::run(const TraceTask::Kernel &kernel, bool wantsListing) {
  auto [peak, alive] = findPeak();
  if (!peak)
    return {};
  size_t own = graph.blocks[0].piece;
  if (wantsListing) {
    std::vector<const Step *> all;
    for (const Block &block : graph.blocks)
      llvm::append_range(all, llvm::make_pointer_range(graph.stepsOf(block)));
    std::ranges::sort(all, {}, [&](const Step *step) {
      Place place = graph.placeOf(*step);
      return std::pair(place.piece != own, place);
    });
    for (const Step *step : all)
      indexOf(*step);
  }
  trace.peak = indexOf(*peak);
  if (size_t piece = graph.blocks[peak->block].piece; piece != own)
    trace.peakFunction = routines.program.pieces[piece].name;

  Makers makers(routines, graph, kernel.spillsVgprs, kernel.spillsSgprs);
  for (const Block &block : graph.blocks) {
    Makers::State state = makers.atStartOf(block);
    for (const Step &step : graph.stepsOf(block)) {
      for (unsigned slot = 0; &step == peak && slot < RegisterSet::slots;
           ++slot)
        if (alive.has(slot))
          trace.makers.push_back(indexOfMaker(state.registers[slot]));
      makers.advance(step, state);
      // The metadata counts only the kernel's own.
      if (const SpillAccess *spill = makers.spillAt(step);
          spill && block.piece == own)
        trace.spills.push_back(
            {indexOf(step), indexOfMaker(state.of(spill->registers)),
             spill->isStore, spill->registers.file == Sgprs});
    }
  }
  return std::move(trace);
}

llvm::Error traceRegisters(const Job &job, JobResult &result) {
  const auto &task = std::get<TraceTask>(job.task);
  KILN_ASSIGN(Elf elf, Elf::read(job.input.bytes.str()));
  KILN_ASSIGN(Target target, codeObjectTarget(elf));
  InstructionPools pools(target, codeObjectVersion(elf));
  KILN_ASSIGN(MovableCode program, MovableCode::read(elf, pools));
  Routines routines(program, pools);
  LineTable lines(job.input.bytes);
  llvm::StringMap<Place> entries;
  for (const KernelEntry &kernel : program.kernels)
    entries[kernel.name] = kernel.entry;
  for (const TraceTask::Kernel &kernel : task.kernels) {
    std::vector<Place> roots;
    if (entries.contains(kernel.name))
      roots = routines.reachedFrom({entries[kernel.name]});
    FlowGraph graph(routines, roots, FlowGraph::Calls::StepOver);
    result.as<Traced>().traces.push_back(
        Tracer(routines, lines, graph).run(kernel, task.wantsListing));
  }
  return llvm::Error::success();
}

} // namespace kiln
