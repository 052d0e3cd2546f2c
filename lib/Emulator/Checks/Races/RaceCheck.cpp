#include "Emulator/Checks/Races/RaceCheck.h"

namespace kiln::emulator {

/// Compares one transfer with the history of its memory, and adds it there.
class RaceCheck::Examination {
public:
  Examination(RaceCheck &check, const Step &step, const SeenAccess &seen,
              const Transfer &transfer, History &history)
      : check(check), step(step), seen(seen), transfer(transfer),
        history(history), wave(check.ordering.of(step)),
        own(check.eventFor(step, seen, transfer)), number(history.add(own)) {}

  void run();

private:
  enum Cause : uint8_t { Unordered, Stale };

  bool isKnown(const Event &event, llvm::ArrayRef<Times> times) const;
  bool happensBefore(const Event &event) const;
  bool races(U32 other) const {
    return other && !happensBefore(history[other]) &&
           !areBothAtomic(history[other]);
  }
  bool areBothAtomic(const Event &event) const;
  Clock releasedBy(const Event &write) const;
  bool storesSameValue();
  void read(Cell &cell);
  void write(Cell &cell);
  void remember(std::array<U32, 2> &pair, U32 latest) const;
  void report(U32 other, Cause cause = Unordered);
  std::string explain(const Event &other, Cause cause) const;

  RaceCheck &check;
  const Step &step;
  const SeenAccess &seen;
  const Transfer &transfer;
  History &history;
  WaveOrder &wave;
  const Event own;
  const U32 number;

  /// The cell that is being looked at.
  U32 offset = 0, cellBytes = 0;
  /// What became of it follows from its events alone, and not from its value.
  bool isTypical = true;
  Clock acquired;
  /// Those whose values are not in memory already, once that is needed.
  std::optional<U64> changingLanes;
  /// The last event that was made for a store of the same value.
  U32 repetition = 0;
};

bool RaceCheck::Examination::isKnown(const Event &event,
                                     llvm::ArrayRef<Times> times) const {
  if (times.empty())
    return false;
  const Times &known = times[event.wave];
  Queue queue =
      event.queue > Stores && event.group == own.group ? Stores : event.queue;
  return known[queue] >= event.time || known[Observed] == event.time;
}

bool RaceCheck::Examination::happensBefore(const Event &event) const {
  if (event.group != own.group)
    return isKnown(event, wave.known.ordered.of(event.group));
  if (event.wave != own.wave)
    return isKnown(event, wave.ofGroup);
  return event.queue != IntoShared || own.queue == IntoShared ||
         wave.outstanding.doneUpTo(IntoShared, wave.time) >= event.time;
}

bool RaceCheck::Examination::areBothAtomic(const Event &event) const {
  auto goTogether = [](const Event &first, const Event &second) {
    if (first.intent.role == Intent::Plain)
      return first.writes && first.queue != IntoShared &&
             second.intent.takesPlainStores;
    return second.intent.role != Intent::Plain;
  };
  return (goTogether(event, own) || goTogether(own, event)) &&
         (event.group == own.group ||
          !(event.intent.isForWorkgroup || own.intent.isForWorkgroup));
}

Clock RaceCheck::Examination::releasedBy(const Event &write) const {
  return check.ordering.released(write.known, write.group, write.wave,
                                 write.own);
}

bool RaceCheck::Examination::storesSameValue() {
  if (!changingLanes) {
    StagedBytes staged;
    seen.move(staged.accessFor(step.wave, seen));
    changingLanes = 0;
    for (unsigned lane : LanesOf(transfer.lanes))
      if (std::memcmp(staged.lanes[lane].data(),
                      transfer.base + transfer.offsets[lane],
                      transfer.size) != 0)
        *changingLanes |= U64(1) << lane;
  }
  isTypical = *changingLanes == 0;
  for (unsigned lane : LanesOf(*changingLanes))
    if (U32 start = transfer.offsets[lane];
        start < offset + cellBytes && offset < start + transfer.size)
      return false;
  return true;
}

/// Of the accesses that `latest` does not stand for, keeps the one that a later
/// access is most likely to race with.
void RaceCheck::Examination::remember(std::array<U32, 2> &pair,
                                      U32 latest) const {
  auto rank = [&](U32 other) {
    if (!other)
      return 0;
    const Event &event = history[other];
    bool isPlainer =
        event.intent.role == Intent::Plain && own.intent.role != Intent::Plain;
    if (happensBefore(event))
      return isPlainer ? 1 : 0;
    return 2 + 2 * isPlainer + (event.group != own.group);
  };
  if (int first = rank(pair[0]); first > 0 && first >= rank(pair[1]))
    pair[1] = pair[0];
  pair[0] = latest;
}

void RaceCheck::Examination::read(Cell &cell) {
  if (U32 latest = cell.writes[0]) {
    const Event &write = history[latest];
    bool isFellow = write.group == own.group && write.fellows >> own.wave & 1;
    // It makes no difference which of two stores of one value is seen.
    if (races(latest) && !isFellow &&
        (!write.repeatsValue || races(cell.writes[1])))
      report(latest);
    else if (!write.repeatsValue && races(cell.writes[1]))
      report(cell.writes[1]);
    // A cache can hold an old value only if that was read.
    else if (write.group != own.group && own.intent.role == Intent::Plain &&
             cell.reads[0] && cell.reads[0] < latest && !write.repeatsValue &&
             !isKnown(write, wave.known.fresh.of(write.group)))
      report(latest, Stale);
    if (own.intent.role == Intent::AtomicLoad && write.handsOver &&
        areBothAtomic(write))
      acquired = acquired.joined(releasedBy(write));
  }
  remember(cell.reads, number);
}

void RaceCheck::Examination::write(Cell &cell) {
  auto [latest, earlier] = cell.writes;
  const Event &last = history[latest];
  bool isUpdate = own.intent.role == Intent::Update;
  bool withLatest = races(latest), withEarlier = races(earlier);
  U32 stored = number;
  if ((withLatest || (withEarlier && last.repeatsValue)) && !isUpdate &&
      last.intent.role != Intent::Update && storesSameValue()) {
    if (withEarlier && !last.repeatsValue)
      report(earlier);
    U32 fellows = last.group == own.group ? last.fellows | 1U << last.wave : 0;
    if (!repetition || history[repetition].fellows != fellows) {
      Event event = own;
      event.repeatsValue = true;
      event.fellows = fellows;
      repetition = history.add(std::move(event));
    }
    return remember(cell.writes, repetition);
  }
  for (U32 other : {latest, earlier, cell.reads[0], cell.reads[1]})
    if (races(other))
      report(other);
  for (U32 read : cell.reads)
    if (const Event &event = history[read];
        read && own.intent.isCompareAndSwap && event.group == own.group &&
        event.wave == own.wave)
      check.findings.guesses.insert(event.site);
  // An update passes on what the earlier writes have released.
  if (isUpdate && last.handsOver && latest != number && areBothAtomic(last)) {
    Event event = own;
    Clock passed = releasedBy(last);
    if (seen.registers.kind != Operand::Absent)
      acquired = acquired.joined(passed);
    event.known = event.known.joined(passed);
    event.handsOver = true;
    stored = history.add(std::move(event));
  }
  remember(cell.writes, stored);
}

std::string RaceCheck::Examination::explain(const Event &other,
                                            Cause cause) const {
  if (cause == Stale)
    return "an atomic orders the two, but no fence after it keeps the load "
           "from an old value in a cache";
  if (other.group != own.group) {
    if (other.intent.isForWorkgroup || own.intent.isForWorkgroup)
      return "an access with a workgroup's scope does not reach another";
    return wave.known.ordered.of(other.group).empty()
               ? "nothing orders the two"
               : "the first of them has no fence between it and the atomic "
                 "that could order the two";
  }
  if (other.wave == own.wave)
    return "no wait for the load into LDS lies between the two";
  return other.barriersPassed == own.barriersPassed
             ? "no barrier lies between the two"
             : "the first of them is not waited for before the barrier "
               "(LLVM up to 23 can drop that wait in a loop)";
}

/// A finding is at the write, and of two writes at the later in the code,
/// whichever ran first.
void RaceCheck::Examination::report(U32 otherNumber, Cause cause) {
  const Event &other = history[otherNumber];
  auto weight = [](const Event &event) {
    return std::pair(event.writes, event.site.instruction->address);
  };
  bool isAtOwn = weight(own) >= weight(other);
  const Event &first = isAtOwn ? own : other, &second = isAtOwn ? other : own;
  if (first.intent.role != Intent::Plain)
    check.findings.atomics.insert(first.site);
  check.findings.add(
      LaunchFinding::Race, first.witness(), second.site,
      [&](const std::string &name) {
        return text("race: this writes {0}, which {1} {2} with {3}; {4}",
                    transfer.describe(offset),
                    first.group == second.group && first.wave == second.wave
                        ? "the same wave"
                        : check.findings.nameOf(second.witness(), first.group),
                    second.writes ? "writes" : "reads", name,
                    explain(other, cause));
      });
}

void RaceCheck::Examination::run() {
  U64 base = transfer.memory == Memory::Global ? addressOf(transfer.base) : 0;
  // Neighbours mostly have the same history, so they get the same outcome.
  Cell before{{~0U}}, after;
  for (auto [start, size] : transfer.runs())
    for (U64 address = base + start, end = address + size; address < end;) {
      U64 inPage = address % History::pageBytes;
      U32 bytes = std::min(end - address, History::pageBytes - inPage);
      auto &[shift, cells] = history.pageFor(address, bytes);
      Cell *first = &cells[inPage >> shift];
      for (Cell &cell : std::span(first, bytes >> shift)) {
        if (cell == before) {
          cell = after;
          continue;
        }
        offset = address - base + ((&cell - first) << shift);
        cellBytes = 1 << shift;
        isTypical = true;
        before = cell;
        if (own.writes)
          write(cell);
        else
          read(cell);
        after = cell;
        if (!isTypical)
          before.writes[0] = ~0U;
      }
      address += bytes;
    }
  // The device library's barrier for a grid sees to the caches in its own way.
  bool isForGrid = transfer.range.owner == AddressSpace::Grid;
  if (own.intent.role != Intent::Plain)
    Ordering::acquire(wave, own.group,
                      {acquired, isForGrid ? acquired : Clock()});
}

Event RaceCheck::eventFor(const Step &step, const SeenAccess &seen,
                          const Transfer &transfer) {
  const BoundInstruction &instruction = *step.site.instruction;
  bool isShared = transfer.memory == Memory::Shared;
  WaveOrder &wave = ordering.of(step);
  Event event{.group = step.group,
              .time = wave.time,
              .wave = uint8_t(step.wave.number()),
              .intent = intents[isShared].of(
                  instruction,
                  [&] {
                    return intentOf(instruction, isShared, dispatch.code,
                                    dispatch.kernel.config.chip->memory);
                  }),
              .writes = seen.access.kind != Access::Load,
              .barriersPassed = wave.barriersPassed,
              .site = step.site};
  bool isUpdate = event.intent.role == Intent::Update;
  if (isShared)
    event.queue = seen.registers.kind == Operand::Absent && !isUpdate
                      ? IntoShared
                      : InShared;
  else if (!event.writes)
    event.queue = Loads;
  else if (event.intent.role == Intent::Plain || event.intent.isForWorkgroup)
    event.queue = PlainStoresAbroad;
  else
    event.queue = ScopedStoresAbroad;
  ordering.assign(step, event.queue);
  if (!event.writes)
    return event;

  // Atomics that scatter, with no store before them, are only sums or counts.
  // Their clocks would cost many times what the kernel does.
  bool &hasStoredGlobally = units[step.wave.unit].hasStoredGlobally;
  wave.hasStoredSinceBarrier |= !isUpdate;
  hasStoredGlobally |= !isUpdate && !isShared;
  U32 first = transfer.offsets[std::countr_zero(transfer.lanes)];
  event.handsOver = isShared ? wave.hasStoredSinceBarrier : hasStoredGlobally;
  if (!event.handsOver) {
    event.handsOver = true;
    for (unsigned lane : LanesOf(transfer.lanes))
      event.handsOver &= transfer.offsets[lane] == first;
  }
  if (event.handsOver) {
    event.known = wave.known.ordered;
    event.own = ordering.releasable(wave, isShared ? Ordering::ViaShared
                                                   : Ordering::ViaGlobal);
    event.own[Observed] = event.time;
  }
  return event;
}

void RaceCheck::start(unsigned unit) {
  ordering.start(unit);
  units[unit].shared.clear();
  units[unit].hasStoredGlobally = false;
}

void RaceCheck::access(const Step &step, const SeenAccess &seen) {
  for (const Transfer &transfer : seen.transfers) {
    const AddressSpace::Range &range = transfer.range;
    // The host takes part in the other protocols, unseen.
    bool isFollowed = range.writable && (range.owner == AddressSpace::Program ||
                                         range.owner == AddressSpace::Grid);
    if (transfer.memory == Memory::Scratch || !isFollowed)
      continue;
    History &history = transfer.memory == Memory::Shared
                           ? units[step.wave.unit].shared
                           : global;
    history.tidy();
    Examination(*this, step, seen, transfer, history).run();
  }
}

} // namespace kiln::emulator
