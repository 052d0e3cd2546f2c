#include "Emulator/Scheduler.h"

#include "Emulator/ComputeUnit.h"
#include "Support/Threads.h"

#include "llvm/ADT/ScopeExit.h"

#include <cfenv>
#include <list>

namespace kiln::emulator {

namespace {

/// The workgroups of a cooperative launch. They wait in line for any thread, so
/// all of them make progress however few threads there are.
class Residents {
public:
  Residents(const Dispatch &dispatch, Progress &progress) : progress(progress) {
    for (U64 group = 0; group < dispatch.groupCount; ++group) {
      ComputeUnit &unit = *line.emplace(
          dispatch.launch.order == Order::Backward ? line.begin() : line.end(),
          dispatch, progress, group);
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
      if (outcome >= ComputeUnit::Ended)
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

/// Runs `unit` until a workgroup takes so long that it may be waiting for
/// another. False if it has no more to do.
static bool takeTurn(ComputeUnit &unit, const Observers &observers) {
  constexpr unsigned patience = 1024, costOfBusyRound = 256;
  for (unsigned spent = 0; spent < patience;) {
    ComputeUnit::Outcome outcome = unit.runRound(observers);
    if (outcome == ComputeUnit::Stopped ||
        (outcome == ComputeUnit::Ended && !unit.startNext()))
      return false;
    spent = outcome == ComputeUnit::Ended  ? 0
            : outcome == ComputeUnit::Busy ? spent + costOfBusyRound
                                           : spent + 1;
  }
  return true;
}

/// One thread does what several would: each workgroup that does not end soon
/// lets another start beside it.
static void runInFixedOrder(const Dispatch &dispatch, Progress &progress,
                            const Observers &observers) {
  std::list<ComputeUnit> line;
  for (size_t made = 0; !progress.stopped;) {
    if (made < dispatch.residentGroups) {
      ComputeUnit &unit = line.emplace_front(dispatch, progress, made++);
      if (!unit.divideMemory() || !unit.startNext()) {
        line.pop_front();
        for (--made; made < dispatch.residentGroups; ++made)
          progress.leave(made);
      }
    }
    if (line.empty())
      return;
    if (takeTurn(line.front(), observers)) {
      line.splice(line.end(), line, line.begin());
    } else {
      progress.leave(line.front().number);
      line.pop_front();
    }
  }
}

LaunchReport runWorkgroups(const Dispatch &dispatch) {
  const Launch &launch = dispatch.launch;
  unsigned threads =
      launch.order == Order::Any
          ? std::clamp(launch.threads, 1U, dispatch.residentGroups)
          : 1;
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
    Observers observers = observersFor(dispatch);
    if (residents)
      residents->run(observers);
    else if (launch.order != Order::Any)
      runInFixedOrder(dispatch, progress, observers);
    else
      ComputeUnit(dispatch, progress, thread).runGroups(observers);
    progress.collect(observers);
  });
  return std::move(progress.report);
}

} // namespace kiln::emulator
