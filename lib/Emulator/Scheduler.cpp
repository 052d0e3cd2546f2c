#include "Emulator/Scheduler.h"

#include "Emulator/Checks/Observer.h"
#include "Emulator/Faults.h"
#include "Support/Deadline.h"
#include "Support/Text.h"
#include "Support/Threads.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/xxhash.h"

#include <cfenv>
#include <list>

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
static void takeTurn(Wave &wave, Code &code, const Observers &observers) {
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

namespace {

/// What the threads of a launch share.
struct Progress {
  /// Of several faults, that of the first workgroup is kept.
  void noteFault(U64 group, LaunchFinding finding) {
    std::scoped_lock lock(mutex);
    if (!fault || group < faultedGroup) {
      faultedGroup = group;
      fault = std::move(finding);
    }
    stopped = true;
  }

  void refuse(std::string reason) {
    std::scoped_lock lock(mutex);
    report.refusal = std::move(reason);
    stopped = true;
  }

  void collect(const Observers &observers) {
    std::scoped_lock lock(mutex);
    for (const auto &observer : observers)
      observer->addTo(report);
  }

  void leave(size_t unit) {
    std::scoped_lock lock(mutex);
    ++changes;
    stuckAt.erase(unit);
  }
  /// Notes that `unit` waits for memory to differ from what it was `since`.
  bool allAreStuck(size_t unit, U64 since) {
    std::scoped_lock lock(mutex);
    stuckAt[unit] = since;
    return llvm::all_of(stuckAt,
                        [&](auto entry) { return entry.second == changes; });
  }

  Deadline deadline;
  std::atomic<U64> nextGroup = 0;
  /// Grows when global memory may have changed. A unit that has changed it
  /// says so before it ends or calls itself stuck.
  std::atomic<U64> changes = 1;
  /// For each unit that is running, the `changes` at which it was last stuck.
  std::map<size_t, U64> stuckAt;
  std::atomic<bool> stopped = false;
  std::mutex mutex;
  U64 faultedGroup = 0;
  std::optional<LaunchFinding> fault;
  LaunchReport report;
};

/// Finds a state that recurs, in constant memory (Brent's method).
class CycleFinder {
public:
  bool recurs(U64 state) {
    if (steps > 0 && state == remembered)
      return true;
    if (std::has_single_bit(++steps))
      remembered = state;
    return false;
  }

private:
  U64 remembered = 0;
  U64 steps = 0;
};

/// Holds one workgroup at a time.
class ComputeUnit {
public:
  enum Outcome : uint8_t { GoesOn, Ended, Stopped };

  ComputeUnit(const Dispatch &dispatch, Progress &progress, size_t number)
      : number(number), dispatch(dispatch), progress(progress),
        waves(dispatch.wavesPerGroup),
        vectors(waves.size() * dispatch.kernel.vectorRegisters),
        shared(dispatch.sharedBytes / 4) {}

  /// False if the launch must stop.
  bool divideMemory();
  void start(U64 newGroup);
  /// Gives each wave a turn.
  Outcome runRound(const Observers &observers);
  /// Runs workgroups one after another, while there are any left.
  void runGroups(const Observers &observers);

  const size_t number;

private:
  /// Lets those waves go on whose barrier is complete; false if there are none.
  bool passBarrier();
  bool mayGoOn();
  bool isStuck();
  void reportStuck(const Wave &wave);
  void watchAfresh();
  U64 fingerprint() const;
  Wave *firstWave(Wave::State state);
  /// One that does not depend on its own workgroup to go on.
  Wave *firstBusyWave();
  void report(const Wave &wave, LaunchFinding::Kind kind,
              const std::string &problem,
              const BoundInstruction *other = nullptr);

  const Dispatch &dispatch;
  Progress &progress;
  U64 group = 0;
  std::array<U32, 3> groupId = {};
  std::vector<Wave> waves;
  std::vector<Row> vectors;
  std::vector<U32> shared;
  Pages scratch;
  Barrier barrier;
  CycleFinder cycles;
  U64 watchedSince = 0;
  bool pollsGlobal = false;
  unsigned rounds = 0;
};

} // namespace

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
  const std::array<U32, 3> &grid = dispatch.launch.grid;
  groupId = {U32(group % grid[0]), U32(group / grid[0] % grid[1]),
             U32(group / grid[0] / grid[1])};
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

ComputeUnit::Outcome ComputeUnit::runRound(const Observers &observers) {
  for (Wave &wave : waves) {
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
    if (!waiting && dispatch.host.calls)
      dispatch.host.calls->release(waves);
    if (!waiting)
      return Ended;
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
  return (isBehind || isDue) && firstBusyWave() && !mayGoOn() ? Stopped
                                                              : GoesOn;
}

void ComputeUnit::runGroups(const Observers &observers) {
  // Reading the clock costs as much as a short wave.
  constexpr unsigned groupsPerCheck = 16;
  Outcome outcome = divideMemory() ? Ended : Stopped;
  for (unsigned count = 1; outcome == Ended && !progress.stopped; ++count) {
    U64 next = progress.nextGroup++;
    if (next >= dispatch.groupCount)
      break;
    start(next);
    outcome = count % groupsPerCheck == 0 && !mayGoOn() ? Stopped : GoesOn;
    while (outcome == GoesOn)
      outcome = runRound(observers);
  }
  progress.leave(number);
}

namespace {

/// The workgroups of a cooperative launch. They wait in line for any thread, so
/// all of them make progress however few threads there are.
class Residents {
public:
  Residents(const Dispatch &dispatch, Progress &progress) : progress(progress) {
    for (U64 group = 0; group < dispatch.groupCount; ++group) {
      ComputeUnit &unit = line.emplace_back(dispatch, progress, group);
      if (!unit.divideMemory())
        return;
      unit.start(group);
    }
  }

  void run(const Observers &observers) {
    for (std::list<ComputeUnit> own; takeNext(own);) {
      ComputeUnit::Outcome outcome = own.front().runRound(observers);
      if (outcome == ComputeUnit::Ended)
        progress.leave(own.front().number);
      if (outcome != ComputeUnit::GoesOn)
        own.clear();
    }
  }

private:
  /// Puts `own` at the back of the line, and fills it from the front.
  bool takeNext(std::list<ComputeUnit> &own) {
    std::scoped_lock lock(mutex);
    line.splice(line.end(), own);
    if (line.empty() || progress.stopped)
      return false;
    own.splice(own.end(), line, line.begin());
    return true;
  }

  Progress &progress;
  std::mutex mutex;
  std::list<ComputeUnit> line;
};

} // namespace

LaunchReport runWorkgroups(const Dispatch &dispatch) {
  const Launch &launch = dispatch.launch;
  unsigned threads = std::clamp(launch.threads, 1U, dispatch.residentGroups);
  Progress progress{Deadline(launch.timeoutSeconds, launch.cancelled)};
  for (size_t unit = 0; unit < dispatch.residentGroups; ++unit)
    progress.stuckAt[unit] = 0;
  std::optional<Residents> residents;
  if (launch.cooperative)
    residents.emplace(dispatch, progress);
  parallelFor(threads, threads, [&](size_t thread) {
    // The host program may flush denormals, round otherwise or trap.
    std::fenv_t hostEnvironment;
    std::fegetenv(&hostEnvironment);
    std::fesetenv(FE_DFL_ENV);
    // The other threads may be waiting for this one, if it runs out of memory.
    llvm::scope_exit leave([&] {
      std::fesetenv(&hostEnvironment);
      if (std::uncaught_exceptions())
        progress.stopped = true;
    });
    Observers observers = observersFor(launch);
    if (residents)
      residents->run(observers);
    else
      ComputeUnit(dispatch, progress, thread).runGroups(observers);
    progress.collect(observers);
  });
  if (progress.fault)
    progress.report.findings.push_back(std::move(*progress.fault));
  return std::move(progress.report);
}

} // namespace kiln::emulator
