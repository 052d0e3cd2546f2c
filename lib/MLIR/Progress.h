// MLIR's patterns assume much, and crash on an operation that they were not
// written for. The user can still be told which one it was.
#pragma once

#include "Support/Diagnostic.h"

#include <functional>
#include <optional>

namespace kiln {

/// While it lives, `describe` says what MLIR is working on.
class MlirProgress {
public:
  explicit MlirProgress(std::function<Diagnostic()> describe)
      : describe(std::move(describe)), outer(std::exchange(innermost, this)) {}
  MlirProgress(const MlirProgress &) = delete;
  ~MlirProgress() { innermost = outer; }

  /// For the handler of a crash: the error for what MLIR was doing, if
  /// anything.
  static std::optional<Diagnostic> interrupted() {
    return innermost ? std::optional(innermost->describe()) : std::nullopt;
  }

private:
  static inline MlirProgress *innermost = nullptr;
  std::function<Diagnostic()> describe;
  MlirProgress *outer;
};

} // namespace kiln
