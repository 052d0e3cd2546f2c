#include "Emulator/Checks/PendingLoads.h"

#include "Support/Assert.h"
#include "Support/Diagnostic.h"

#include <bit>

namespace kiln::emulator {

void PendingLoads::reset(const Config &newConfig) {
  wait({});
  config = &newConfig;
  counters = config->chip->counters;
}

void PendingLoads::expect(const BoundInstruction &load,
                          const Operand &registers, uint64_t lanes,
                          isa::Events events) {
  bool discarded =
      registers.kind == Operand::Scalar && registers.index == sgpr::discard;
  if (!lanes || discarded)
    return;
  // A loop may load again and again without waiting.
  constexpr size_t mostRemembered = 256;
  if (loads.size() > mostRemembered)
    retireOverflow();
  events &= load.decoded.events;
  KILN_ASSERT(events);
  unsigned counter = config->chip->counterOf(isa::Event(events));
  // Filled in place, since copying what was just written stalls the host.
  Load &added = loads.emplace_back();
  added.instruction = &load;
  added.registers = registers;
  added.lanes = lanes;
  added.counter = counter;
  added.isOrdered = load.orderedCounters >> counter & 1;
  added.ticket = issued[counter];
  added.pieces = RegisterSet::piecesOf(registers);
  loading.add(added.pieces);
}

void PendingLoads::wait(const isa::Waits &waits) {
  // Were a load still under way, so would all later ones of its counter be.
  loading = {};
  std::erase_if(loads, [&](const Load &load) {
    unsigned count = waits[load.counter];
    bool isDone = count != isa::noWait && count <= countThatCovers(load);
    if (!isDone)
      loading.add(load.pieces);
    return isDone;
  });
}

/// A wave stalls rather than let a counter overflow.
void PendingLoads::retireOverflow() {
  isa::Waits waits = {};
  for (auto [count, counter] : llvm::zip(waits, counters))
    count = counter.max;
  wait(waits);
}

static std::string registerName(bool isVector, unsigned index,
                                unsigned firstAccumulator) {
  if (isVector && index >= firstAccumulator)
    return text("a{0}", index - firstAccumulator);
  if (!isVector && index / 2 == sgpr::vcc / 2)
    return "vcc";
  return text("{0}{1}", isVector ? "v" : "s", index);
}

std::optional<PendingLoads::Conflict>
PendingLoads::findConflict(const RegisterUse &use, uint64_t lanes,
                           isa::Events events) {
  retireOverflow();
  const Operand &used = use.registers;
  uint8_t quirks = config->chip->quirks;
  bool isVector = used.kind == Operand::Vector;
  for (const Load &load : loads) {
    const Operand &loaded = load.registers;
    const isa::Counter &counter = counters[load.counter];
    unsigned first = std::max(used.index, loaded.index);
    bool overlaps = used.kind == loaded.kind && (used.part & loaded.part) &&
                    first < used.index + used.count &&
                    first < loaded.index + loaded.count;
    bool isSameKind = counter.events & events;
    bool takesAllLanes =
        use.writes && !isSameKind && quirks & isa::LoadsOwnAllLanes;
    uint64_t shared = !isVector       ? 1
                      : takesAllLanes ? lanes
                                      : lanes & load.lanes;
    bool arrivesLater =
        use.writes && load.isOrdered && isSameKind &&
        !(quirks & isa::UnorderedWrites && counter.events & isa::VectorLoad);
    if (!overlaps || !shared || arrivesLater)
      continue;
    isa::Waits needed;
    needed.fill(isa::noWait);
    needed[load.counter] = countThatCovers(load);
    Conflict conflict{
        text("{0} {1} before its s_waitcnt: `{2}` at {3:x} may still be "
             "loading it, and needs `{4}`",
             use.writes ? "writes" : "reads",
             registerName(isVector, first, config->firstAccumulator),
             load.instruction->decoded.text, load.instruction->address,
             config->chip->spell(needed)[0])};
    if (isVector)
      conflict.lane = std::countr_zero(shared);
    conflict.load = load.instruction;
    return conflict;
  }
  return std::nullopt;
}

} // namespace kiln::emulator
