#include "Driver/Limits.h"

#include "llvm/Demangle/Demangle.h"

namespace kiln {

static void checkKernel(const Options &options, const ModuleReport &module,
                        const KernelReport &kernel, Result &result,
                        std::vector<Diagnostic> &exceeded) {
  auto check = [&](Option option, bool known, bool within,
                   const std::string &finding, llvm::StringRef whyUnknown) {
    if (!options.has(option) || (known && within))
      return;
    std::string subject = text("kernel '{0}' for {1}",
                               llvm::demangle(kernel.name), module.target);
    std::string limit =
        text("--{0} {1}", infoOf(option).key, options.text(option));
    if (known)
      exceeded.push_back({.message = text("{0} {1}, which breaks {2}", subject,
                                          finding, limit)});
    else
      result.add({.message = text("cannot check {0} for {1}: {2}", limit,
                                  subject, whyUnknown)});
  };
  llvm::StringRef whyUnknown = "the binary does not have that figure";
  if (!kernel.registers)
    whyUnknown = "figures come from a binary, and none was made";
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

void checkLimits(const Options &options, Result &result) {
  if (!options.has(Option::MaxRegisters) && !options.has(Option::MaxSpills) &&
      !options.has(Option::MinOccupancy))
    return;
  std::vector<Diagnostic> exceeded;
  for (const ModuleReport &module : result.report.modules)
    for (const KernelReport &kernel : module.kernels)
      checkKernel(options, module, kernel, result, exceeded);
  for (Diagnostic &diagnostic : exceeded)
    result.fail(fail(std::move(diagnostic), Status::LimitExceeded));
}

} // namespace kiln
