// An explanation in words, for the terminal and the page.

#include "Explain/Answer.h"

#include "Support/Demangle.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

namespace kiln {

static std::string describeFigures(Figure registers, Figure spillBytes,
                                   const std::optional<Occupancy> &occupancy,
                                   Vendor vendor) {
  if (!registers || !occupancy)
    return "no result";
  return text("{0}, {1}{2} of {3} {4}", countOf(*registers, "register"),
              !spillBytes   ? ""
              : *spillBytes ? text("{0} B spilled, ", *spillBytes)
                            : "no spills, ",
              occupancy->waves, occupancy->maxWaves,
              vendor == Vendor::Amd ? "waves" : "warps");
}

std::string headlineOf(const ModuleReport &module, const KernelReport &kernel) {
  return text("{0} for {1}: {2}", functionName(kernel.name), module.target,
              describeFigures(kernel.registers, kernel.spillBytes(),
                              kernel.occupancy, module.vendor));
}

static std::string shortName(Explanation::Site site) {
  site.file = llvm::sys::path::filename(site.file);
  return site.describe();
}

static std::string
describeHolders(llvm::ArrayRef<Explanation::Holder> holders) {
  constexpr size_t most = 4;
  std::vector<std::string> parts;
  for (const auto &[site, registers] : holders.take_front(most))
    parts.push_back(text("{0} from {1}", registers, shortName(site)));
  unsigned rest = 0;
  for (size_t index = most; index < holders.size(); ++index)
    rest += holders[index].registers;
  if (rest)
    parts.push_back(countOf(rest, "other"));
  return llvm::join(parts, ", ");
}

static void addSpills(const KernelReport &kernel,
                      std::vector<AnswerLine> &lines) {
  constexpr size_t most = 2;
  llvm::ArrayRef spills = kernel.explanation->spills;
  // Without ptxas's log, a spill cannot be told from a variable on the stack.
  std::string topic = kernel.spillBytes() ? "spills" : "stack";
  for (const Explanation::Spills &group : spills.take_front(most))
    lines.push_back(
        {std::exchange(topic, ""),
         text("{0} and {1} of {2} from {3}, {4}",
              countOf(group.stores, "store"), countOf(group.loads, "load"),
              group.areOfSgprs ? "SGPRs" : "values", shortName(group.site),
              group.loopDepth ? text("at loop depth {0}", group.loopDepth)
                              : "outside of loops")});
  unsigned rest = 0;
  for (size_t index = most; index < spills.size(); ++index)
    rest += spills[index].stores + spills[index].loads;
  if (rest)
    lines.push_back(
        {"", text("and {0} more, which --json and --html list", rest)});
  if (spills.empty() && kernel.spilledVgprs > 0)
    lines.push_back({topic, "only into AGPRs, and not to memory"});
}

std::vector<AnswerLine> answerFor(const KernelReport &kernel, Vendor vendor) {
  const Explanation &explanation = *kernel.explanation;
  std::vector<AnswerLine> lines = {
      {"cap",
       text("{0}, from {1}", countOf(explanation.cap.registers, "register"),
            explanation.cap.reason)}};
  // Most instructions cannot use AGPRs, so it may spill below the cap.
  constexpr unsigned mostVgprs = 256;
  if (vendor == Vendor::Amd && explanation.cap.registers > mostVgprs)
    lines[0].text += text("; at most {0} of them are VGPRs", mostVgprs);
  if (const auto &peak = explanation.peak) {
    const Explanation::Site &site = peak->site;
    lines.push_back(
        {"peak", text("{0} alive at {1}{2}", peak->registers,
                      site.line ? shortName(site)
                                : text("{0:x}, `{1}`", site.address.value_or(0),
                                       site.instruction),
                      explanation.peakFunction.empty()
                          ? ""
                          : ", in the callee " +
                                functionName(explanation.peakFunction))});
    if (!explanation.holders.empty())
      lines.push_back({"values", describeHolders(explanation.holders)});
    addSpills(kernel, lines);
  }
  constexpr size_t mostTrials = 3;
  std::string topic = "trials";
  for (const auto &trial :
       llvm::ArrayRef(explanation.trials).take_front(mostTrials))
    lines.push_back({std::exchange(topic, ""),
                     text("{0}: {1}", trial.change,
                          describeFigures(trial.registers, trial.spillBytes,
                                          trial.occupancy, vendor))});
  if (explanation.trials.empty())
    lines.push_back({topic, "none: " + explanation.whyNoTrials});
  return lines;
}

std::vector<ExplainedKernel> worstFirst(const Report &report) {
  std::vector<ExplainedKernel> all;
  for (const ModuleReport &module : report.modules)
    for (const KernelReport &kernel : module.kernels)
      if (kernel.explanation)
        all.push_back({&module, &kernel});
  std::ranges::stable_sort(all, std::greater(), [](ExplainedKernel one) {
    const KernelReport &kernel = *one.kernel;
    return std::tuple(
        kernel.spillBytes().value_or(kernel.stackBytes.value_or(0)),
        kernel.occupancy ? -kernel.occupancy->fraction() : 0, kernel.registers);
  });
  return all;
}

} // namespace kiln
