#pragma once

#include "Job/Options.h"
#include "Support/FileLedger.h"

namespace kiln {

/// The checks that a device makes on each launch.
struct CheckSettings {
  static llvm::Expected<CheckSettings> read(const Options &options,
                                            const Environment &environment);
  bool any() const { return sanitizes || profiles || verifies; }
  llvm::Error claimFiles(const FileLedger &files) const;

  bool sanitizes = false, profiles = false, verifies = false, bisects = false;
  double tolerance = 0;
  /// Paths, or empty.
  std::string reference, page, report;
};

/// For the commands, where `--html` can mean nothing else.
llvm::Error checkPageHasProfile(const Options &options);

} // namespace kiln
