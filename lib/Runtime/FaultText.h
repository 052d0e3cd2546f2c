// Puts an emulated fault in the user's terms.
#pragma once

#include "Job/Request.h"
#include "Target/LaunchReport.h"

namespace kiln {

struct DescribedFault {
  /// Its message has several lines, so that whoever passes on only messages
  /// passes on all of it.
  Diagnostic error;
  /// Unset for a launch that was only stopped.
  std::optional<Finding> finding;
};

/// `input`, which may be null, has the text of a source that is in no file.
/// `advice` is shown if no line is known.
DescribedFault describeFault(emulator::LaunchFinding fault,
                             llvm::StringRef kernel, const Target &target,
                             const Input *input, llvm::StringRef advice);

} // namespace kiln
