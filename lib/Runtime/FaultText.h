// Puts an emulated fault, or what a check has found, in the user's terms.
#pragma once

#include "Runtime/CodeLines.h"
#include "Target/Emulator.h"

namespace kiln {

struct DescribedFault {
  /// Its message has several lines, so that whoever passes on only messages
  /// passes on all of it.
  Diagnostic error;
  /// Unset for a launch that was only stopped.
  std::optional<Finding> finding;
};

DescribedFault describeFault(emulator::LaunchFinding fault,
                             const emulator::Launch &launch,
                             const Target &target, CodeLines &lines);

/// For what concerns no instruction. What is unchecked is a note.
DescribedFault describeKernel(Finding::Kind kind,
                              const emulator::Launch &launch,
                              const Target &target, const std::string &message);

} // namespace kiln
