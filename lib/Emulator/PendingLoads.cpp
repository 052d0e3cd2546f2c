#include "Emulator/PendingLoads.h"

#include "Support/Diagnostic.h"

#include <bit>

namespace kiln::emulator {

void PendingLoads::reset(const Isa &isa) {
  wait(0, 0);
  maxLgkmcnt = isa.generation == 9 ? 15 : 63;
  firstAccumulator = isa.firstAccumulator;
}

void PendingLoads::mark(const Operand &registers, int change) {
  for (unsigned offset = 0; offset < registers.count; ++offset)
    writers[slotOf(registers) + offset] += change;
}

void PendingLoads::expect(const Instruction &load, const Operand &registers,
                          uint64_t lanes, uint8_t queues) {
  bool discarded =
      registers.kind == Operand::Scalar && registers.index == sgpr::discard;
  if (!lanes || !queues || discarded)
    return;
  // A loop may load again and again without waiting.
  if (loads.size() > 4 * maxVmcnt)
    retireOverflow();
  Load &added = loads.emplace_back();
  added.instruction = &load;
  added.registers = registers;
  added.lanes = lanes;
  added.queues = queues;
  added.vectorTicket = vectorIssued;
  added.sharedTicket = sharedIssued;
  mark(registers, 1);
}

void PendingLoads::wait(unsigned vmcnt, unsigned lgkmcnt) {
  // Were a load still under way, so would all later ones of its queue be.
  size_t kept = 0;
  for (Load &load : loads) {
    if (vmcnt != noWait && vectorIssued - load.vectorTicket >= vmcnt)
      load.queues &= ~VectorMemory;
    if (lgkmcnt != noWait && sharedIssued - load.sharedTicket >= lgkmcnt)
      load.queues &= ~SharedMemory;
    if (lgkmcnt == 0)
      load.queues &= ~Unordered;
    if (load.queues)
      loads[kept++] = load;
    else
      mark(load.registers, -1);
  }
  loads.resize(kept);
}

std::string PendingLoads::neededWait(const Load &load) const {
  std::string wait = "s_waitcnt";
  if (load.queues & VectorMemory)
    wait += text(" vmcnt({0})", vectorIssued - load.vectorTicket);
  if (load.queues & Unordered)
    wait += " lgkmcnt(0)";
  else if (load.queues & SharedMemory)
    wait += text(" lgkmcnt({0})", sharedIssued - load.sharedTicket);
  return wait;
}

static std::string registerName(bool isVector, unsigned index,
                                unsigned firstAccumulator) {
  if (isVector && index >= firstAccumulator)
    return text("a{0}", index - firstAccumulator);
  if (!isVector && index / 2 == sgpr::vcc / 2)
    return "vcc";
  return text("{0}{1}", isVector ? "v" : "s", index);
}

std::optional<PendingLoads::Hazard>
PendingLoads::findHazard(const RegisterUse &use, uint64_t lanes,
                         uint8_t queues) {
  // A wave stalls rather than let a counter overflow.
  retireOverflow();
  const Operand &used = use.registers;
  bool isVector = used.kind == Operand::Vector;
  for (const Load &load : loads) {
    const Operand &loaded = load.registers;
    unsigned first = std::max(used.index, loaded.index);
    bool overlaps = used.kind == loaded.kind && (used.part & loaded.part) &&
                    first < used.index + used.count &&
                    first < loaded.index + loaded.count;
    uint64_t shared = isVector ? lanes & load.lanes : 1;
    bool arrivesLater =
        use.writes && !(load.queues & (Unordered | ~unsigned(queues)));
    if (!overlaps || !shared || arrivesLater)
      continue;
    Hazard hazard{text("{0} {1} before its s_waitcnt: `{2}` at {3:x} may still "
                       "be loading it, and needs `{4}`",
                       use.writes ? "writes" : "reads",
                       registerName(isVector, first, firstAccumulator),
                       load.instruction->text, load.instruction->address,
                       neededWait(load))};
    if (isVector)
      hazard.lane = std::countr_zero(shared);
    return hazard;
  }
  return std::nullopt;
}

} // namespace kiln::emulator
