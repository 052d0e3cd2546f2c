// Finished code does not mark its spills. In a kernel whose metadata counts
// some, they are taken to be the accesses to the stack at one address for all
// lanes, and for SGPRs the moves to and from a lane whose number is a constant.

#include "Analysis/Makers.h"

#include "Analysis/Dataflow.h"
#include "Isa/Statement.h"

namespace kiln::analysis {

static std::optional<SpillAccess> asStackAccess(rewrite::Routines &routines,
                                                const Instruction &instruction,
                                                Place place) {
  if (instruction.unit != isa::Unit::VectorMemory || instruction.loadsIntoLds ||
      instruction.isNamed("ATOMIC"))
    return std::nullopt;
  // Older chips reach the stack through a buffer.
  bool mayBeStack = instruction.isNamed("SCRATCH_") ||
                    (instruction.opcode.starts_with("BUFFER_") &&
                     !routines.tables().has("architected-flat-scratch"));
  if (!mayBeStack)
    return std::nullopt;
  auto vectors = llvm::make_filter_range(instruction.uses, [](const Use &use) {
    return use.registers.file != Sgprs && use.access != Use::Keep;
  });
  // A second one is an address for each lane.
  if (!llvm::hasSingleElement(vectors))
    return std::nullopt;
  SpillAccess access{vectors.begin()->registers,
                     vectors.begin()->access == Use::Read};
  int64_t offset = 0;
  std::string printed = routines.textAt(place);
  for (auto [name, value] : isa::parseStatement(printed).modifiers)
    if (name == "offset" && value.getAsInteger(0, offset))
      offset = 0;
  // These come after all lanes, with room for offsets below 0.
  access.slot = (1 << 28) + (offset / 4);
  return access;
}

static std::optional<SpillAccess> asLaneAccess(const Instruction &instruction) {
  bool isStore = instruction.kind == Instruction::WriteLane;
  std::optional<isa::Registers> result = instruction.first(Use::Write);
  std::optional<isa::Registers> source = instruction.first(Use::Read);
  if ((!isStore && instruction.kind != Instruction::ReadLane) || !result ||
      !source || !instruction.immediate)
    return std::nullopt;
  constexpr unsigned lanes = 64;
  return SpillAccess{isStore ? *source : *result, isStore,
                     uint64_t((isStore ? result : source)->first * lanes) +
                         (*instruction.immediate & (lanes - 1))};
}

bool Makers::State::join(const State &other) {
  bool grows = false;
  auto take = [&](uint32_t &own, uint32_t theirs) {
    grows |= theirs > own;
    own = std::max(own, theirs);
  };
  for (auto [own, theirs] : llvm::zip(registers, other.registers))
    take(own, theirs);
  for (auto [slot, maker] : other.slots)
    take(slots[slot], maker);
  return grows;
}

uint32_t Makers::State::of(const isa::Registers &some) const {
  return registers[RegisterSet::slotOf(some.file, some.first)];
}

Makers::Makers(rewrite::Routines &routines, const FlowGraph &graph,
               bool spillsVgprs, bool spillsSgprs)
    : graph(graph), states(graph.blocks.size()) {
  std::set<uint64_t> filledLanes;
  for (const Block &block : graph.blocks)
    for (const Step &step : graph.stepsOf(block)) {
      std::optional<SpillAccess> access;
      if (spillsVgprs)
        access =
            asStackAccess(routines, *step.instruction, graph.placeOf(step));
      if (spillsSgprs && !access) {
        access = asLaneAccess(*step.instruction);
        // Reductions read lanes too, but not ones that were written singly.
        if (access && access->isStore)
          filledLanes.insert(access->slot);
        else if (access && !filledLanes.contains(access->slot))
          access.reset();
      }
      if (access)
        spills[&step] = *access;
    }
  solve<Direction::Forward>(graph, states,
                            [&](const Block &block, State state) {
                              for (const Step &step : graph.stepsOf(block))
                                advance(step, state);
                              return state;
                            });
}

const SpillAccess *Makers::spillAt(const Step &step) const {
  auto found = spills.find(&step);
  return found == spills.end() ? nullptr : &found->second;
}

void Makers::advance(const Step &step, State &state) const {
  const Instruction &instruction = *step.instruction;
  if (const SpillAccess *spill = spillAt(step)) {
    uint64_t slot = spill->slot;
    for (unsigned own : RegisterSet::slotsOf(spill->registers))
      if (uint32_t &stored = state.slots[slot++]; spill->isStore)
        stored = state.registers[own];
      else
        state.registers[own] = stored;
    if (instruction.kind != Instruction::WriteLane)
      return;
  }
  std::optional<isa::Registers> source = instruction.first(Use::Read);
  bool moves = source && !instruction.hasDpp && !instruction.hasSdwa &&
               (instruction.kind == Instruction::ScalarMove ||
                instruction.opcode.starts_with("V_MOV_B") ||
                instruction.opcode.starts_with("V_ACCVGPR")) &&
               (source->file == Sgprs) == !instruction.isVector();
  for (const Use &use : instruction.uses)
    if (use.access == Use::Write)
      for (auto [index, slot] :
           llvm::enumerate(RegisterSet::slotsOf(use.registers)))
        state.registers[slot] =
            moves ? state.registers[RegisterSet::slotOf(source->file,
                                                        source->first + index)]
                  : graph.numberOf(step) + 1;
}

} // namespace kiln::analysis
