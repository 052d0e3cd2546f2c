#pragma once

#include "Support/Diagnostic.h"

#include <atomic>
#include <chrono>

namespace kiln {

class Stopwatch {
public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start)
        .count();
  }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

/// When to give up waiting: after a time, or once another thread says so.
class Deadline {
public:
  /// Zero seconds is no limit.
  explicit Deadline(double seconds = 0,
                    const std::atomic<bool> *cancelled = nullptr)
      : seconds(seconds), cancelled(cancelled) {}

  /// An error that says why, once it is time to give up.
  llvm::Error check() const;
  llvm::Error checkCancelled() const;
  /// Waits until `poll` reports one of `events`, or the descriptor's end.
  llvm::Error waitFor(int descriptor, short events) const;

  /// How long a wait may go without calling `check`.
  static constexpr std::chrono::milliseconds checkInterval{20};

private:
  Stopwatch elapsed;
  double seconds;
  const std::atomic<bool> *cancelled;
};

} // namespace kiln
