#include "Job/Summary.h"

#include <map>

namespace kiln {

std::string targetLabel(const ModuleReport &module) {
  std::string target = module.target.empty() ? "?" : module.target;
  if (!module.kernels.empty() && module.kernels[0].isUnlinked)
    return target + " unlinked";
  if (!module.origin || !module.origin->error.empty())
    return target;
  if (module.format == Format::Ptx)
    return target + " PTX";
  return infoOf(module.format).stage == Stage::Ir ? target + " IR" : target;
}

LinkedKernels::LinkedKernels(llvm::ArrayRef<ModuleReport> modules) {
  for (const ModuleReport &module : modules)
    if (module.format == Format::Cubin)
      for (const KernelReport &kernel : module.kernels)
        if (!kernel.isUnlinked)
          kernels.insert({module.target, kernel.name});
}

bool LinkedKernels::supersede(const ModuleReport &module,
                              const KernelReport &kernel) const {
  return kernel.isUnlinked && kernels.contains({module.target, kernel.name});
}

static void countIfPositive(Figure &count, Figure figure) {
  if (count && figure)
    *count += *figure > 0 ? 1 : 0;
  else
    count.reset();
}

std::vector<TargetSummary> summarize(const Report &report) {
  std::map<std::string, TargetSummary> byLabel;
  for (const ModuleReport &module : report.modules) {
    TargetSummary &summary = byLabel[targetLabel(module)];
    ++summary.images;
    *summary.kernels += module.kernels.size();
    if (module.origin) {
      summary.bytes += module.origin->bytes;
      summary.unread += module.origin->isUnread ? 1 : 0;
      summary.unreadable += module.origin->error.empty() ? 0 : 1;
    }
    for (const KernelReport &kernel : module.kernels) {
      countIfPositive(summary.spilling, kernel.spillBytes());
      countIfPositive(summary.withStack,
                      kernel.dynamicStack == true ? 1 : kernel.stackBytes);
      if (kernel.occupancy &&
          (!summary.worst || kernel.occupancy->waves < summary.worst->waves))
        summary.worst = &*kernel.occupancy;
    }
  }
  std::vector<TargetSummary> summaries;
  for (auto &[label, summary] : byLabel) {
    summary.target = label;
    if (summary.kernels == 0U &&
        (summary.unread || summary.unreadable || label.ends_with(" IR")))
      summary.kernels = summary.spilling = summary.withStack = std::nullopt;
    summaries.push_back(std::move(summary));
  }
  llvm::stable_sort(summaries, [](const auto &left, const auto &right) {
    return compareTargets(left.target, right.target) < 0;
  });
  return summaries;
}

} // namespace kiln
