// On gfx11 and gfx12, an SGPR that a vector instruction has read can go stale:
// once it is written again, a read may get the old value, unless a wait for the
// writer's unit comes between. The rules are those of LLVM's
// AMDGPUWaitSGPRHazards for gfx12, and of its fixVALUMaskWriteHazard for gfx11,
// where only masks in wave64 are at risk.

#include "Analysis/Checks.h"
#include "Analysis/RegisterSet.h"
#include "Isa/HazardTests.h"

namespace kiln::analysis {
namespace {

struct Write {
  const Step *step;
  uint16_t sgpr;
  /// The mask of the count that follows it.
  uint16_t count;
};

struct State {
  bool add(const Write &more) {
    bool isNew = llvm::none_of(writes, [&](const Write &one) {
      return one.sgpr == more.sgpr && one.count == more.count;
    });
    if (isNew)
      writes.push_back(more);
    return isNew;
  }
  bool join(const State &other) {
    bool grows = atRisk.join(other.atRisk);
    for (const Write &more : other.writes)
      grows |= add(more);
    return grows;
  }
  void finish(uint16_t counts) {
    llvm::erase_if(writes,
                   [&](const Write &one) { return one.count & counts; });
  }

  RegisterSet atRisk;
  llvm::SmallVector<Write, 0> writes;
};

} // namespace

static bool isConcerned(const Use &use) {
  return use.registers.file == Sgprs && use.registers.first < isa::sgpr::m0;
}

static uint16_t vectorCountOf(const isa::Registers &registers) {
  return registers.is(isa::sgpr::vcc) ? isa::alu::vccResults
                                      : isa::alu::sgprResults;
}

static void checkReads(const Step &step, bool onlyMasks, State &state,
                       Problems &problems) {
  const Instruction &instruction = *step.instruction;
  uint16_t counts = 0;
  Problem problem{Finding::Hazard, &step};
  for (const Use &use : instruction.uses) {
    if (use.access != Use::Read || !isConcerned(use))
      continue;
    // The scalar unit waits for the vector unit's results by itself.
    if (!instruction.isVector() && !onlyMasks &&
        state.atRisk.hasAny(use.registers))
      state.finish(vectorCountOf(use.registers));
    for (const Write &write : state.writes) {
      isa::Registers written{.file = Sgprs, .first = write.sgpr};
      if (!use.registers.overlaps(written) ||
          (!instruction.isVector() && write.count != isa::alu::scalarResults))
        continue;
      counts |= write.count;
      problem.related = {write.step};
      problem.opening = text(" reads {0} too soon after ", written.name());
    }
  }
  if (!counts)
    return;
  problem.closing = text(
      ": an SGPR that a vector instruction has read{0}, rewritten (LLVM's {1})",
      onlyMasks ? " as a mask" : "",
      onlyMasks ? "GCNHazardRecognizer" : "AMDGPUWaitSGPRHazards");
  problem.insert = {text("{0} {1:x}",
                         onlyMasks ? "s_waitcnt_depctr" : "s_wait_alu",
                         uint16_t(~counts))};
  problem.strength = llvm::popcount(counts);
  problems.push_back(std::move(problem));
  state.finish(counts);
}

static void noteReads(const Instruction &instruction, bool onlyMasks,
                      State &state) {
  if (!instruction.isVector())
    return;
  const Use *mask = onlyMasks ? isa::tests::maskOf(instruction) : nullptr;
  for (const Use &use : instruction.uses) {
    if (use.access != Use::Read || !isConcerned(use))
      continue;
    if (!onlyMasks)
      state.atRisk.add({.file = Sgprs,
                        .first = uint16_t(use.registers.first & ~1),
                        .count = 2});
    else if (&use == mask ||
             (use.isImplicit && instruction.isNamed("DIV_FMAS")))
      state.atRisk.add(use.registers);
  }
}

static void noteWrites(const Step &step, bool onlyMasks, State &state) {
  const Instruction &instruction = *step.instruction;
  for (const Use &use : instruction.uses) {
    if (use.access != Use::Write || !isConcerned(use) ||
        !state.atRisk.hasAny(use.registers))
      continue;
    if (onlyMasks)
      state.atRisk.remove(use.registers);
    else if (use.registers.is(isa::sgpr::vcc))
      llvm::erase_if(state.writes, [](const Write &write) {
        return write.sgpr / 2 == isa::sgpr::vcc / 2;
      });
    for (unsigned sgpr = use.registers.first; sgpr < use.registers.end();
         ++sgpr)
      state.add({&step, uint16_t(sgpr),
                 instruction.isVector() ? vectorCountOf(use.registers)
                                        : isa::alu::scalarResults});
  }
}

void checkSgprRewrites(const CheckedCode &code, Problems &problems) {
  if (!(code.chip.quirks & (isa::MaskRewrite | isa::SgprRewrite)))
    return;
  bool onlyMasks = code.chip.quirks & isa::MaskRewrite;
  auto advance = [&](const Step &step, State &state, Problems &found) {
    const Instruction &instruction = *step.instruction;
    if (onlyMasks && code.waveSizeOf(step) != 64)
      return;
    if (instruction.kind == Instruction::WaitForAlu) {
      for (uint16_t count : {isa::alu::scalarResults, isa::alu::vccResults,
                             isa::alu::sgprResults})
        if (isa::alu::drains(instruction, count))
          state.finish(count);
    } else if (instruction.isVector() ||
               instruction.unit == isa::Unit::Scalar) {
      if (!state.writes.empty())
        checkReads(step, onlyMasks, state, found);
      // Only on gfx12 does its own read put an instruction's result at risk.
      if (!onlyMasks)
        noteReads(instruction, onlyMasks, state);
      // Compilers do not wait for the address that a call leaves.
      if (!instruction.isCall())
        noteWrites(step, onlyMasks, state);
      if (onlyMasks)
        noteReads(instruction, onlyMasks, state);
    } else if (onlyMasks) {
      for (const Use &use : instruction.uses)
        if (use.access == Use::Write)
          state.atRisk.remove(use.registers);
    } else if (instruction.unit == isa::Unit::ScalarMemory ||
               instruction.isNamed("BUFFER") || instruction.isNamed("IMAGE")) {
      state.writes.clear();
    }
    if (isOpaqueCall(code.graph, step))
      state.writes.clear();
    // LLVM, the only source of this rule, applies it within each function.
    if (onlyMasks && instruction.kind == Instruction::Jump &&
        (instruction.isCall() || !instruction.callsThroughRegisters()))
      state = {};
  };
  followPaths(code.graph, std::vector<State>(code.graph.blocks.size()),
              problems, advance);
}

} // namespace kiln::analysis
