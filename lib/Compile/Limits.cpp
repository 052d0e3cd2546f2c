#include "Compile/Limits.h"

#include "Job/Summary.h"
#include "Support/Demangle.h"

#include "llvm/ADT/DenseSet.h"

namespace kiln {

static void checkKernel(const Options &options, const ModuleReport &module,
                        const KernelReport &kernel,
                        std::vector<Diagnostic> &unknown,
                        std::vector<Diagnostic> &exceeded) {
  auto check = [&](Option option, bool known, bool within,
                   const std::string &finding, llvm::StringRef whyUnknown) {
    // The link only adds, so an unlinked kernel can break a limit, but not
    // keep to it.
    if (!options.has(option) || (known && within && !kernel.isUnlinked))
      return;
    std::string subject =
        text("kernel '{0}' for {1}", demangled(kernel.name), module.target);
    std::string limit =
        text("--{0} {1}", infoOf(option).key, options.text(option));
    if (known && !within)
      exceeded.push_back({.message = text("{0} {1}, which breaks {2}", subject,
                                          finding, limit)});
    else
      unknown.push_back({.message = text("cannot check {0} for {1}: {2}", limit,
                                         subject, whyUnknown)});
  };
  llvm::StringRef whyUnknown = "the binary does not have that figure";
  if (!kernel.registers)
    whyUnknown = "figures come from a binary, and none was made";
  else if (kernel.isUnlinked)
    whyUnknown = unlinkedAdvice;
  else if (module.vendor == Vendor::Nvidia)
    whyUnknown = "only ptxas's log tells spills, so compile it from PTX";

  check(Option::MaxRegisters, kernel.registers.has_value(),
        kernel.registers <= options.integer(Option::MaxRegisters),
        text("takes {0} registers", kernel.registers.value_or(0)), whyUnknown);
  check(Option::MaxSpills, kernel.spillBytes().has_value(),
        kernel.spillBytes() <= options.integer(Option::MaxSpills),
        text("spills {0} bytes per thread", kernel.spillBytes().value_or(0)),
        whyUnknown);
  double fraction = kernel.occupancy ? kernel.occupancy->fraction() : 0;
  check(Option::MinOccupancy, kernel.occupancy.has_value(),
        fraction >= options.number(Option::MinOccupancy),
        text("has an occupancy of {0:f4}", fraction), whyUnknown);
}

bool hasLimits(const Options &options) {
  return llvm::any_of(limitOptions,
                      [&](Option limit) { return options.has(limit); });
}

void checkLimits(const Options &options, Result &result) {
  if (!hasLimits(options))
    return;
  llvm::DenseSet<llvm::StringRef> inCubins;
  for (const ModuleReport &module : result.report.modules)
    if (module.format == Format::Cubin)
      for (const KernelReport &kernel : module.kernels)
        inCubins.insert(kernel.name);
  LinkedKernels linked(result.report.modules);
  std::vector<Diagnostic> unknown;
  std::vector<Diagnostic> exceeded;
  for (const ModuleReport &module : result.report.modules) {
    if (module.origin && module.origin->error.empty() &&
        module.origin->bytes > 0 && infoOf(module.format).stage == Stage::Ir)
      unknown.push_back(
          {.message = text("cannot check the limits for image {0}: it is IR, "
                           "which has no figures",
                           module.origin->number),
           .file = module.origin->file});
    // The PTX that a fatbin keeps for later chips is judged by its cubins.
    for (const KernelReport &kernel : module.kernels)
      if ((module.format != Format::Ptx || !inCubins.contains(kernel.name)) &&
          !linked.supersede(module, kernel))
        checkKernel(options, module, kernel, unknown, exceeded);
  }
  // In a library, thousands of kernels lack a figure for one reason.
  constexpr size_t longestList = 10;
  for (const Diagnostic &diagnostic :
       llvm::ArrayRef(unknown).take_front(longestList))
    result.fail(fail(diagnostic));
  if (unknown.size() > longestList)
    result.fail(
        fail("{0} more checks cannot be made", unknown.size() - longestList));
  for (Diagnostic &diagnostic : exceeded)
    result.fail(fail(std::move(diagnostic), Status::LimitExceeded));
}

} // namespace kiln
