#include "Emulator/Checks/Races/Ordering.h"

#include "Emulator/Checks/Races/Intent.h"

namespace kiln::emulator {

void Outstanding::count(const BoundInstruction &instruction, U32 time,
                        const isa::ChipRules &chip) {
  for (auto [index, counter] : llvm::enumerate(chip.counters)) {
    if (!(counter.events & instruction.decoded.events))
      continue;
    // A wave stalls rather than let a counter overflow.
    if (operations[index].size() > 2 * counter.max) {
      isa::Waits waits;
      waits.fill(isa::noWait);
      waits[index] = counter.max;
      operations[index].erase(operations[index].begin(),
                              operations[index].end() - counter.max);
      wait(waits);
    }
    bool isOrdered = instruction.orderedCounters >> index & 1;
    operations[index].push_back({time, isOrdered ? ++issued[index] : 0, 0});
  }
}

void Outstanding::assign(unsigned counter, Queue queue) {
  Operation &latest = operations[counter].back();
  latest.queues |= 1 << queue;
  if (!oldest[queue])
    oldest[queue] = latest.time;
}

void Outstanding::wait(const isa::Waits &waits) {
  oldest = {};
  for (auto [list, count, total] : llvm::zip(operations, waits, issued)) {
    if (count == 0)
      list.clear();
    if (count != isa::noWait)
      std::erase_if(list, [&](const Operation &operation) {
        return operation.ticket && total - operation.ticket >= count;
      });
    unsigned seen = 0;
    for (const Operation &operation : list) {
      for (unsigned queue : LanesOf(operation.queues & ~seen))
        oldest[queue] = std::min(oldest[queue] - 1, operation.time - 1) + 1;
      seen |= operation.queues;
    }
  }
}

/// Otherwise its waves may be on two compute units.
static bool runsOnOneUnit(const Dispatch &dispatch) {
  using namespace llvm::amdhsa;
  const kernel_descriptor_t &descriptor = dispatch.kernel.descriptor;
  const AmdChip &chip = *dispatch.object.target.amd;
  if (chip.isaVersion() >= 10000)
    return !(descriptor.compute_pgm_rsrc1 &
             COMPUTE_PGM_RSRC1_GFX10_PLUS_WGP_MODE);
  return !(descriptor.compute_pgm_rsrc3 & COMPUTE_PGM_RSRC3_GFX90A_TG_SPLIT);
}

Ordering::Ordering(const Dispatch &dispatch)
    : chip(*dispatch.kernel.config.chip), wavesPerGroup(dispatch.wavesPerGroup),
      sharesOneCache(runsOnOneUnit(dispatch)),
      waves(size_t(dispatch.residentGroups) * wavesPerGroup),
      meetings(dispatch.residentGroups) {}

void Ordering::start(unsigned unit) {
  meetings[unit] = {.own = std::vector<Times>(wavesPerGroup)};
  for (WaveOrder &wave :
       std::span(waves).subspan(size_t(unit) * wavesPerGroup, wavesPerGroup)) {
    // This keeps the lists' memory.
    wave.outstanding.clear();
    wave = {.outstanding = std::move(wave.outstanding)};
  }
}

const Ordering::Effects &
Ordering::effectsOf(const BoundInstruction &instruction) {
  return effects.of(instruction, [&] {
    const isa::Instruction &decoded = instruction.decoded;
    Fence fence = fenceOf(decoded);
    return Effects{chip.waitsOf(decoded),
                   decoded.kind == isa::Instruction::Wait,
                   fence.invalidates,
                   fence.writesBack,
                   decoded.isNamed("S_BARRIER") && !decoded.isNamed("_SIGNAL"),
                   decoded.isNamed("GWS_BARRIER"),
                   chip.counterOf(decoded.events & isa::VectorStore
                                      ? isa::VectorStore
                                      : isa::VectorLoad)};
  });
}

Times Ordering::releasable(const WaveOrder &wave, Via via) const {
  Times own = {};
  for (Queue queue : {InShared, IntoShared, Loads, Stores, ScopedStoresAbroad})
    own[queue] = wave.outstanding.doneUpTo(queue, wave.time);
  own[PlainStoresAbroad] = own[Stores];
  if (via == ViaShared)
    own[InShared] = wave.time;
  if (sharesOneCache)
    own[Loads] = own[Stores] = wave.time;
  // A fence of another wave of the workgroup then stands behind these.
  if (sharesOneCache && via != ViaGlobal)
    own[PlainStoresAbroad] = own[ScopedStoresAbroad] = wave.time;
  if (chip.memory.needsWriteBack) {
    own[PlainStoresAbroad] = wave.wroteBackAt;
    own[ScopedStoresAbroad] =
        std::max(own[ScopedStoresAbroad], wave.wroteBackAt);
  }
  return own;
}

Clock Ordering::released(const Clock &known, U64 group, unsigned wave,
                         const Times &own) const {
  llvm::SmallVector<Times, 32> times(wavesPerGroup);
  times[wave] = own;
  return known.raised(group, times);
}

void Ordering::acquire(WaveOrder &wave, U64 group, const Knowledge &more) {
  wave.known.add(more);
  wave.ofGroup = wave.known.ordered.of(group);
}

void Ordering::arrive(const Step &step) {
  Meeting &meeting = meetings[step.wave.unit];
  meeting.known.add(of(step).known);
  meeting.own[step.wave.number()] = releasable(of(step), ViaBarrier);
}

/// No wave can have arrived at the next barrier before the first has left this.
void Ordering::pass(const Step &step) {
  WaveOrder &wave = of(step);
  if (std::exchange(wave.waiting, WaveOrder::Nothing) ==
      WaveOrder::AtGridBarrier)
    return acquire(wave, step.group, {ofGrid, ofGrid});
  Meeting &meeting = meetings[step.wave.unit];
  if (++wave.barriersPassed > meeting.count) {
    ++meeting.count;
    meeting.known.ordered =
        meeting.known.ordered.raised(step.group, meeting.own);
    meeting.settled = meeting.known;
  }
  wave.hasStoredSinceBarrier = false;
  acquire(wave, step.group, meeting.settled);
}

/// It takes along what the workgroup's other waves are known to have stored.
void Ordering::writeBack(const Step &step) {
  WaveOrder &wave = of(step);
  wave.wroteBackAt = wave.time;
  llvm::SmallVector<Times, 32> times(wave.ofGroup);
  for (Times &ofWave : times)
    ofWave[PlainStoresAbroad] = ofWave[ScopedStoresAbroad] = ofWave[Stores];
  if (!times.empty())
    acquire(wave, step.group, {wave.known.ordered.raised(step.group, times)});
}

void Ordering::before(const Step &step) {
  WaveOrder &wave = of(step);
  if (wave.waiting)
    pass(step);
  const BoundInstruction &instruction = *step.site.instruction;
  const isa::Instruction &decoded = instruction.decoded;
  if (decoded.isVector())
    return;
  const Effects &own = effectsOf(instruction);
  if (decoded.events) {
    ++wave.time;
    if (decoded.unit != isa::Unit::ScalarMemory)
      wave.outstanding.count(instruction, wave.time, chip);
  }
  if (own.isWait)
    wave.outstanding.wait(own.waits);
  if (own.invalidates)
    wave.known.fresh = wave.known.ordered;
  if (own.writesBack)
    writeBack(step);
  // A wave that has ended has nothing under way, and counts as having arrived.
  if (decoded.kind == isa::Instruction::End)
    wave.outstanding.clear();
  if (decoded.kind == isa::Instruction::End ||
      decoded.kind == isa::Instruction::Barrier)
    arrive(step);
  if (own.waitsAtBarrier)
    wave.waiting = WaveOrder::AtBarrier;
  if (own.waitsForGrid) {
    ofGrid = ofGrid.joined(released(wave.known.ordered, step.group,
                                    step.wave.number(),
                                    releasable(wave, ViaGlobal)));
    wave.waiting = WaveOrder::AtGridBarrier;
  }
}

void Ordering::assign(const Step &step, Queue queue) {
  const BoundInstruction &instruction = *step.site.instruction;
  if (instruction.decoded.unit == isa::Unit::ScalarMemory)
    return;
  unsigned counter = queue == InShared ? chip.counterOf(isa::SharedAccess)
                                       : effectsOf(instruction).counter;
  Outstanding &outstanding = of(step).outstanding;
  outstanding.assign(counter, queue);
  if (queue == PlainStoresAbroad || queue == ScopedStoresAbroad)
    outstanding.assign(counter, Stores);
}

} // namespace kiln::emulator
