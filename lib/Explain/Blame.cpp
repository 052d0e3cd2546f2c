#include "Explain/Blame.h"

#include <map>

namespace kiln {

static Explanation::Site siteOf(const RegisterTrace &trace,
                                std::optional<uint32_t> index) {
  if (!index)
    return {};
  const RegisterTrace::Instruction &instruction = trace.instructions[*index];
  return {instruction.line ? trace.files[instruction.file] : "",
          instruction.line, instruction.text, instruction.address};
}

void assignBlame(Explanation &explanation) {
  const RegisterTrace &trace = explanation.trace;
  if (trace.instructions.empty())
    return;
  explanation.peak = {siteOf(trace, trace.peak), unsigned(trace.makers.size())};
  explanation.peakFunction = trace.peakFunction;

  std::map<std::string, Explanation::Holder> holders;
  for (std::optional<uint32_t> maker : trace.makers) {
    Explanation::Site site = siteOf(trace, maker);
    ++holders.try_emplace(site.describe(), site).first->second.registers;
  }
  llvm::append_range(explanation.holders, llvm::make_second_range(holders));
  std::ranges::stable_sort(explanation.holders, std::greater(),
                           &Explanation::Holder::registers);

  std::map<std::tuple<std::string, bool, unsigned>, Explanation::Spills> spills;
  for (const RegisterTrace::Spill &spill : trace.spills) {
    Explanation::Spills kind{siteOf(trace, spill.maker), spill.isOfSgpr,
                             trace.instructions[spill.instruction].loopDepth};
    Explanation::Spills &group =
        spills
            .try_emplace(
                {kind.site.describe(), kind.areOfSgprs, kind.loopDepth}, kind)
            .first->second;
    ++(spill.isStore ? group.stores : group.loads);
  }
  llvm::append_range(explanation.spills, llvm::make_second_range(spills));
  // Those to memory cost most, and of them those in the deepest loops.
  std::ranges::stable_sort(
      explanation.spills, std::greater(), [](const Explanation::Spills &group) {
        return std::tuple(!group.areOfSgprs, group.loopDepth,
                          group.stores + group.loads);
      });
}

} // namespace kiln
