// A compiler leaves no hazard open, and has a reason for each nop. Only code
// that runs straight on is looked at.

#include "Comparisons.h"

namespace kiln::emulator {

/// More wait states than any hazard needs.
constexpr size_t window = 24;

static bool isNop(const isa::Instruction &instruction) {
  return instruction.opcode.starts_with("S_NOP");
}

void compareWithHazards(Function function, const isa::ChipRules &chip,
                        Tally &tally) {
  std::vector<bool> isNeeded(function.size());
  auto compare = [&](const isa::Hazard &hazard, size_t first) {
    unsigned distance = 0, ofNops = 0;
    for (size_t at = first + 1; at < function.size() && at <= first + window &&
                                function[at - 1]->fallsThrough;
         ++at) {
      unsigned needed = hazard.between(*function[first], *function[at]);
      std::string pair =
          needed > distance - ofNops
              ? function[first]->text + " / " + function[at]->text
              : "";
      if (needed > distance)
        tally.add("wrong: left open: " + hazard.name.str(), pair);
      if (needed > distance - ofNops) {
        tally.add("hazard: " + hazard.name.str(), pair);
        std::fill(isNeeded.begin() + first, isNeeded.begin() + at, true);
      }
      unsigned added = hazard.spacing->distanceOf(*function[at]);
      distance += added;
      ofNops += isNop(*function[at]) ? added : 0;
    }
  };
  for (llvm::ArrayRef<isa::Hazard> group : chip.hazards)
    for (const isa::Hazard &hazard : group)
      for (size_t first = 0; first < function.size(); ++first)
        if (hazard.first(*function[first]))
          compare(hazard, first);
  // From gfx10 on, compilers pad with nops, and cure hazards in other ways.
  if (chip.counters.size() > 3)
    return;
  for (size_t at = 1, last = 0; at + 1 < function.size(); ++at)
    if (!isNop(*function[at]))
      last = at;
    else if (function[last]->fallsThrough)
      tally.add(isNeeded[at] ? "nops explained" : "nops not explained",
                function[at - 1]->text + " / " + function[at + 1]->text);
}

} // namespace kiln::emulator
