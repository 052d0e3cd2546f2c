// A report in brief, for the command's tables and the page.
#pragma once

#include "Job/Report.h"

#include "llvm/ADT/DenseSet.h"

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

/// The target, with the format where that is not finished machine code:
/// "sm_90 PTX", "sm_90 unlinked".
std::string targetLabel(const ModuleReport &module);

/// A program that was built with -rdc keeps the device link's inputs beside its
/// result, and gates judge the result.
class LinkedKernels {
public:
  /// `modules` must outlive this.
  explicit LinkedKernels(llvm::ArrayRef<ModuleReport> modules);
  /// Whether `kernel` is unlinked, and one of these is what became of it.
  bool supersede(const ModuleReport &module, const KernelReport &kernel) const;

private:
  /// Targets and names.
  llvm::DenseSet<std::pair<llvm::StringRef, llvm::StringRef>> kernels;
};

/// Why unlinked code passes no gate.
constexpr llvm::StringLiteral unlinkedAdvice =
    "the code is relocatable, and its figures are final only after the device "
    "link; check what nvlink or nvcc -dlink makes of it";

/// One for each label, in order. They point into `report`.
std::vector<TargetSummary> summarize(const Report &report);

} // namespace kiln
