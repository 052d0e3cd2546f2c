#pragma once

#include "Emulator/Checks/Observer.h"
#include "Support/Deadline.h"

namespace kiln::emulator {

/// What the threads of a launch share.
struct Progress {
  /// Of several faults, that of the first workgroup is kept.
  void noteFault(U64 group, LaunchFinding finding) {
    std::scoped_lock lock(mutex);
    if (!report.fault || group < faultedGroup) {
      faultedGroup = group;
      report.fault = std::move(finding);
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
  LaunchReport report;
};

} // namespace kiln::emulator
