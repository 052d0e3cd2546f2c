#include "Emulator/ComputeUnit.h"

#include "Emulator/Faults.h"
#include "Support/Text.h"

#include "llvm/Support/xxhash.h"

namespace kiln::emulator {

/// How many jumps a wave makes before the others get a turn.
constexpr unsigned jumpsPerTurn = 1024;

[[gnu::noinline]] static bool
checkEachUse(Wave &wave, const BoundInstruction &instruction) {
  return llvm::all_of(instruction.uses, [&](const RegisterUse &use) {
    return wave.checkLoaded(use);
  });
}

[[gnu::always_inline]] static bool
mayExecute(Wave &wave, const BoundInstruction &instruction) {
  if (!wave.hasVectors(instruction.vectorRegisters)) [[unlikely]]
    return false;
  return !wave.pending.mayConflict(instruction.footprint) ||
         checkEachUse(wave, instruction);
}

using Link = std::atomic<const BoundInstruction *>;

[[gnu::noinline]] static void lookUp(Wave &wave, Code &code, Link &link,
                                     U64 address) {
  const BoundInstruction *next = code.at(address);
  if (!next)
    return wave.fail(LaunchFinding::Trap,
                     text("goes on to {0:x}, where there is no code", address));
  link.store(next, std::memory_order_release);
  wave.instruction = next;
}

/// Moves `wave` to `address`. `link` remembers the answer, to save the lock.
static void advance(Wave &wave, Code &code, Link &link, U64 address) {
  const BoundInstruction *next = link.load(std::memory_order_acquire);
  if (next && next->address == address) [[likely]]
    wave.instruction = next;
  else
    lookUp(wave, code, link, address);
}

static void advance(Wave &wave, Code &code) {
  const BoundInstruction &done = *wave.instruction;
  advance(wave, code, done.next, done.end);
}

[[gnu::noinline]] static void findBusy(Wave &wave, Code &code) {
  Link &link = wave.instruction->nextBusy;
  do
    advance(wave, code);
  while (wave.state == Wave::Running && wave.instruction->isIdle);
  if (wave.state == Wave::Running)
    link.store(wave.instruction, std::memory_order_release);
}

template <bool IsObserved>
[[gnu::noinline]] static void takeTurn(Wave &wave, Code &code,
                                       const Observers &observers) {
  for (unsigned jumps = 0;
       wave.state == Wave::Running && jumps < jumpsPerTurn;) {
    const BoundInstruction &instruction = *wave.instruction;
    if (!mayExecute(wave, instruction))
      return;
    if constexpr (IsObserved)
      for (const auto &observer : observers)
        observer->before(wave);
    instruction.action(wave);
    if (wave.state == Wave::Running) [[likely]] {
      if constexpr (IsObserved)
        advance(wave, code);
      else if (auto *busy =
                   instruction.nextBusy.load(std::memory_order_acquire))
        wave.instruction = busy;
      else
        findBusy(wave, code);
    } else if (wave.state == Wave::Jumping) {
      wave.state = Wave::Running;
      advance(wave, code, instruction.jumpedTo, wave.jumpTarget);
      ++jumps;
    } else if (wave.state == Wave::Sleeping) {
      wave.state = Wave::Running;
      return advance(wave, code);
    }
  }
}

bool ComputeUnit::divideMemory() {
  size_t scratchBytes = dispatch.scratchBytes * dispatch.kernel.config.waveSize;
  if (llvm::Error error =
          Pages::allocate(scratchBytes * waves.size(), "scratch")
              .moveInto(scratch)) {
    progress.refuse(llvm::toString(std::move(error)));
    return false;
  }
  size_t rows = dispatch.kernel.vectorRegisters;
  for (auto [index, wave] : llvm::enumerate(waves)) {
    wave.barrier = &barrier;
    wave.bit = 1U << index;
    wave.unit = number;
    wave.host = &dispatch.host;
    wave.vectors = {&vectors[index * rows], rows};
    wave.shared = {reinterpret_cast<char *>(shared.data()), shared.size() * 4};
    wave.scratch = {scratch.data() + index * scratchBytes, scratchBytes};
  }
  return true;
}

void ComputeUnit::start(U64 newGroup) {
  group = newGroup;
  rounds = 0;
  groupId = dispatch.idOf(group);
  llvm::fill(shared, uninitialized);
  barrier = {.live = U32(lowBits(waves.size()))};
  // Filling all of a large stack would cost more than most kernels do.
  constexpr size_t filledScratch = 64 << 10;
  for (auto [index, wave] : llvm::enumerate(waves)) {
    std::fill_n(reinterpret_cast<U32 *>(wave.scratch.data()),
                std::min(wave.scratch.size(), filledScratch) / 4,
                uninitialized);
    dispatch.start(wave, groupId, index);
  }
  watchAfresh();
}

Wave *ComputeUnit::firstWave(Wave::State state) {
  auto found = std::ranges::find(waves, state, &Wave::state);
  return found == waves.end() ? nullptr : &*found;
}

Wave *ComputeUnit::firstBusyWave() {
  Wave *running = firstWave(Wave::Running);
  return running ? running : firstWave(Wave::AtGridBarrier);
}

void ComputeUnit::report(const Wave &wave, LaunchFinding::Kind kind,
                         const std::string &problem,
                         const BoundInstruction *other) {
  LaunchFinding finding = findingAt(dispatch, wave, kind, problem, other);
  finding.workgroup = groupId;
  finding.wave = &wave - waves.data();
  progress.noteFault(group, std::move(finding));
}

U64 ComputeUnit::fingerprint() const {
  auto hash = [](const auto &values) {
    return llvm::xxh3_64bits({reinterpret_cast<const uint8_t *>(values.data()),
                              values.size() * sizeof values[0]});
  };
  std::vector<U64> parts = {hash(shared)};
  for (const Wave &wave : waves)
    if (wave.state == Wave::Running)
      parts.insert(parts.end(),
                   {hash(wave.scalars), hash(wave.vectors), hash(wave.scratch),
                    wave.mode, wave.instruction->address});
  return hash(parts);
}

/// Whether the running waves go round in a circle that nothing can break.
bool ComputeUnit::isStuck() {
  bool hadEffect = false;
  for (Wave &wave : waves) {
    hadEffect |= std::exchange(wave.hadEffect, false);
    pollsGlobal |= std::exchange(wave.readGlobal, false) ||
                   wave.state == Wave::AtGridBarrier;
  }
  U64 now = hadEffect ? ++progress.changes : progress.changes.load();
  if (hadEffect || (pollsGlobal && now != watchedSince)) {
    watchAfresh();
    return false;
  }
  if (!cycles.recurs(fingerprint()))
    return false;
  return !pollsGlobal || progress.allAreStuck(number, watchedSince);
}

void ComputeUnit::watchAfresh() {
  cycles = {};
  pollsGlobal = false;
  watchedSince = progress.changes;
}

/// `wave` will never do anything new.
void ComputeUnit::reportStuck(const Wave &wave) {
  const std::optional<GridSync> &grid = dispatch.host.grid;
  if (U32 arrivals = grid ? grid->arrivals() : 0)
    return report(wave, LaunchFinding::Barrier,
                  text("a grid-wide barrier can never complete: {0} of {1} "
                       "reached it, and the rest have ended or loop for ever",
                       arrivals, countOf(dispatch.groupCount, "workgroup")));
  if (const Wave *waiting = firstWave(Wave::AtBarrier))
    report(*waiting, LaunchFinding::Barrier,
           text("this barrier can never complete: wave {0} loops for "
                "ever without reaching it, through {1}",
                &wave - waves.data(),
                dispatch.object.placeOf(*wave.instruction).name()),
           wave.instruction);
}

/// Looks at a workgroup whose waves have used up their turns.
bool ComputeUnit::mayGoOn() {
  const Wave &running = *firstBusyWave();
  const Wave *waiting = firstWave(Wave::AtBarrier);
  const std::optional<GridSync> &grid = dispatch.host.grid;
  if ((waiting || (grid && grid->arrivals())) && isStuck()) {
    reportStuck(running);
    if (progress.stopped)
      return false;
  }
  if (llvm::Error error = progress.deadline.check()) {
    std::string problem = llvm::toString(std::move(error));
    if (waiting)
      problem += text(", while wave {0} waits for this one at the barrier {1}",
                      waiting - waves.data(),
                      dispatch.object.placeOf(*waiting->instruction).name());
    // A real fault, in whichever workgroup, says more.
    if (!progress.stopped)
      report(running, LaunchFinding::Stopped, problem,
             waiting ? waiting->instruction : nullptr);
    return false;
  }
  return true;
}

bool ComputeUnit::passBarrier() {
  bool anyPassed = false;
  for (Wave &wave : waves)
    if ((wave.state == Wave::AtBarrier && barrier.letsPass(wave.bit)) ||
        (wave.state == Wave::AtGridBarrier && GridSync::letsPass(wave))) {
      wave.state = Wave::Running;
      advance(wave, dispatch.code);
      anyPassed = true;
    }
  if (anyPassed)
    watchAfresh();
  return anyPassed;
}

ComputeUnit::Outcome ComputeUnit::finish(const Observers &observers) {
  if (dispatch.host.calls)
    dispatch.host.calls->release(waves);
  for (const auto &observer : observers)
    observer->end(number);
  return Ended;
}

ComputeUnit::Outcome ComputeUnit::runRound(const Observers &observers) {
  if (rounds == 0)
    for (const auto &observer : observers)
      observer->start(number, group);
  bool isBackward = dispatch.launch.order == Order::Backward;
  for (size_t turn = 0; turn < waves.size(); ++turn) {
    Wave &wave = waves[isBackward ? waves.size() - 1 - turn : turn];
    wave.observers = observers.empty() ? nullptr : &observers;
    if (observers.empty())
      takeTurn<false>(wave, dispatch.code, observers);
    else
      takeTurn<true>(wave, dispatch.code, observers);
    if (wave.state == Wave::Faulted) {
      clarifyFault(dispatch, wave);
      report(wave, wave.faultKind, wave.fault, wave.faultCause);
      return Stopped;
    }
  }
  bool isBehind = !passBarrier();
  if (isBehind && !firstBusyWave()) {
    const Wave *waiting = firstWave(Wave::AtBarrier);
    if (!waiting)
      return finish(observers);
    report(*waiting, LaunchFinding::Barrier,
           text("this barrier can never complete: wave {0} waits at it "
                "with no `s_barrier_signal`",
                std::countr_zero(barrier.live & ~barrier.signalled)));
    return Stopped;
  }
  // A short workgroup ends before it notices a fault elsewhere, so that the
  // same fault is reported whichever thread is faster.
  constexpr unsigned roundsPerCheck = 64;
  bool isDue = ++rounds % roundsPerCheck == 0;
  if (isDue && progress.stopped)
    return Stopped;
  if ((isBehind || isDue) && firstBusyWave() && !mayGoOn())
    return Stopped;
  return isBehind ? Busy : PassedBarrier;
}

bool ComputeUnit::startNext() {
  U64 next = progress.nextGroup++;
  if (next >= dispatch.groupCount || progress.stopped)
    return false;
  // A workgroup may wait for an earlier one, which then has to find room.
  if (dispatch.launch.order == Order::Backward) {
    U64 first = next - next % residentsInFixedOrder;
    U64 end = std::min(first + residentsInFixedOrder, dispatch.groupCount);
    next = end - 1 - (next - first);
  }
  start(next);
  // Reading the clock costs as much as a short wave.
  constexpr unsigned groupsPerCheck = 16;
  return ++groupsStarted % groupsPerCheck != 0 || mayGoOn();
}

void ComputeUnit::runGroups(const Observers &observers) {
  Outcome outcome = divideMemory() ? Ended : Stopped;
  while (outcome == Ended && startNext())
    do
      outcome = runRound(observers);
    while (outcome < Ended);
  progress.leave(number);
}

} // namespace kiln::emulator
