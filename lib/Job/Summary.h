// A report in brief, for the command's tables and the page.
#pragma once

#include "Job/Report.h"

namespace kiln {

struct TargetSummary {
  std::string target;
  uint64_t images = 0;
  uint64_t unreadable = 0;
  uint64_t unread = 0;
  /// Unset if none was found, but there may be some.
  Figure kernels = 0;
  /// Of the images, decompressed.
  uint64_t bytes = 0;
  /// The kernels that spill; unset if that is not known of one.
  Figure spilling = 0;
  /// The kernels with a stack.
  Figure withStack = 0;
  /// The lowest occupancy; null if none is known.
  const Occupancy *worst = nullptr;
};

/// The target, with the format where that is not machine code: "sm_90 PTX".
std::string targetLabel(const ModuleReport &module);

/// One for each label, in order. They point into `report`.
std::vector<TargetSummary> summarize(const Report &report);

} // namespace kiln
