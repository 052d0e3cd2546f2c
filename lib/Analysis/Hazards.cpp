// Finds pairs from the chip's table of hazards that are too close. The state is
// the list of instructions that may yet be the first of a pair, each with the
// least distance, on any path, that has been covered since. The rules that an
// opcode can start or end are worked out once, as bits, so most pairs cost one
// AND.

#include "Analysis/Checks.h"

#include "Support/Assert.h"
#include "Support/Text.h"

using kiln::isa::Hazard;
using kiln::isa::Spacing;

namespace kiln::analysis {
namespace {

/// A bit for each row.
using Rules = uint64_t;

/// The rules of one spacing that an instruction starts.
struct Open {
  const Step *step;
  Rules rules;
  /// Those that still lack their `through`.
  Rules dormant;
  uint8_t spacing;
  /// No rule needs more distance than this.
  uint8_t reach;
  uint8_t distance = 0;
  /// The further time that matrix instructions since then may have taken. The
  /// manuals count each as one wait state.
  uint8_t stalls = 0;
};

struct Roles {
  /// Without their step, and as if it had no passes.
  llvm::SmallVector<Open, 2> starts;
  Rules ends = 0, wakes = 0;
};

struct State {
  bool join(const State &other);

  llvm::SmallVector<Open, 0> open;
};

struct Breach {
  const Open *open = nullptr;
  const Hazard *rule = nullptr;
  bool isCertain = false;
  int missing = 0;
};

class HazardCheck {
public:
  explicit HazardCheck(const CheckedCode &code);
  void advance(const Step &step, State &state, Problems &problems);

private:
  const Roles &rolesOf(const Instruction &instruction);
  Breach findWorst(const Step &step, Rules ends, const State &state) const;
  void reportAndCure(const Step &step, Rules ends, State &state,
                     Problems &problems) const;
  template <typename Distance>
  void moveOn(State &state, Distance distanceFor) const;

  const CheckedCode &code;
  std::vector<const Hazard *> rules;
  llvm::SmallVector<const Spacing *> spacings;
  /// By the opcode's name, which LLVM has only once.
  llvm::DenseMap<const char *, Roles> roles;
};

} // namespace

bool State::join(const State &other) {
  bool grows = false;
  for (const Open &more : other.open) {
    // Distances are kept apart, since not every spacing has them in order.
    bool isKnown = llvm::any_of(open, [&](const Open &one) {
      return one.step == more.step && one.rules == more.rules &&
             one.distance == more.distance && one.stalls == more.stalls;
    });
    if (!isKnown)
      open.push_back(more);
    grows |= !isKnown;
  }
  return grows;
}

HazardCheck::HazardCheck(const CheckedCode &code)
    : code(code), rules(code.chip.hazardsOf(code.routines.program.target)),
      spacings{&isa::waitStates} {
  KILN_ASSERT(rules.size() <= std::numeric_limits<Rules>::digits);
  for (const Hazard *rule : rules)
    if (!llvm::is_contained(spacings, rule->spacing))
      spacings.push_back(rule->spacing);
}

const Roles &HazardCheck::rolesOf(const Instruction &instruction) {
  auto [known, isNew] = roles.try_emplace(instruction.opcode.data());
  Roles &own = known->second;
  if (!isNew || instruction.kind == Instruction::Unknown)
    return own;
  for (auto [number, spacing] : llvm::enumerate(spacings)) {
    Open open{.spacing = uint8_t(number)};
    for (auto [index, rule] : llvm::enumerate(rules)) {
      Rules bit = Rules(rule->spacing == spacing) << index;
      own.ends |= rule->second(instruction) ? bit : 0;
      own.wakes |= rule->through && rule->through(instruction) ? bit : 0;
      if (bit && rule->first(instruction)) {
        (rule->through ? open.dormant : open.rules) |= bit;
        open.reach = std::max<int>(open.reach, rule->distance);
      }
    }
    if (open.rules | open.dormant)
      own.starts.push_back(open);
  }
  return own;
}

template <typename Distance>
void HazardCheck::moveOn(State &state, Distance distanceFor) const {
  llvm::erase_if(state.open, [&](Open &open) {
    open.distance += distanceFor(open.spacing);
    auto *isEnough = spacings[open.spacing]->isEnough;
    return open.distance >= open.reach || (isEnough && isEnough(open.distance));
  });
}

/// As few lines as give that many wait states.
static std::vector<std::string> spellNops(unsigned count) {
  // The operand has four bits, of which the oldest chips here ignore one.
  constexpr unsigned longest = 8;
  std::vector<std::string> lines;
  for (; count > 0; count -= std::min(count, longest))
    lines.push_back(text("s_nop {0}", std::min(count, longest) - 1));
  return lines;
}

/// Whether a scalar instruction between the two has overwritten the SGPR that
/// links them. The hardware does make that wait.
static bool isOvertaken(const Step &first, const Step &second) {
  if (first.block != second.block || &first >= &second ||
      !first.instruction->isVector())
    return false;
  return llvm::any_of(first.instruction->uses, [&](const Use &result) {
    return result.access == Use::Write && result.registers.file == Sgprs &&
           result.registers == first.instruction->first(Use::Write) &&
           std::any_of(&first + 1, &second, [&](const Step &between) {
             return between.instruction->unit == isa::Unit::Scalar &&
                    between.instruction->first(Use::Write) == result.registers;
           });
  });
}

Breach HazardCheck::findWorst(const Step &step, Rules ends,
                              const State &state) const {
  Breach worst;
  for (const Open &open : state.open)
    for (Rules left = open.rules & ends; left; left &= left - 1) {
      const Hazard &rule = *rules[llvm::countr_zero(left)];
      const Instruction &earlier = *open.step->instruction;
      int missing = rule.distanceAfter(earlier) - open.distance;
      if (missing <= 0 || !rule.link(earlier, *step.instruction) ||
          isOvertaken(*open.step, step))
        continue;
      bool isCertain =
          code.isForRepair ||
          (rule.source != Hazard::LlvmAlone && missing > open.stalls &&
           (rule.source != Hazard::Replay ||
            code.routines.program.target.xnack == true));
      if (std::pair(isCertain, missing) >
          std::pair(worst.isCertain, worst.missing))
        worst = {&open, &rule, isCertain, missing};
    }
  return worst;
}

static Problem describe(const Step &step, const Breach &breach) {
  const auto &[open, rule, isCertain, missing] = breach;
  Problem problem{isCertain ? Finding::Hazard : Finding::Unchecked,
                  &step,
                  isCertain ? " comes too soon after "
                            : " may come too soon after ",
                  {open->step}};
  std::string named = text("{0} ({1})", rule->name, rule->citation());
  problem.topic = rule->name;
  if (open->spacing != 0) {
    problem.closing = ": " + named;
    problem.insert = {rule->spacing->remedy.str()};
    return problem;
  }
  problem.closing =
      text(": it needs {0} and has {1}, for {2}{3}",
           countOf(open->distance + missing, "wait state"),
           unsigned(open->distance), named,
           !isCertain && open->stalls
               ? ", unless the matrix instructions between them take that long"
               : "");
  problem.insert = spellNops(problem.strength = missing);
  return problem;
}

void HazardCheck::reportAndCure(const Step &step, Rules ends, State &state,
                                Problems &problems) const {
  while (true) {
    Breach breach = findWorst(step, ends, state);
    if (!breach.open)
      return;
    problems.push_back(describe(step, breach));
    // Nobody need insert this cure, so it must not hide a certain hazard.
    if (!breach.isCertain)
      return;
    uint8_t cured = breach.open->spacing;
    moveOn(state, [&](uint8_t spacing) -> unsigned {
      if (spacing == 0)
        return cured == 0 ? breach.missing : 1;
      bool isCure = spacing == cured ||
                    (cured == 0 && spacings[spacing]->remedy == "s_nop 0");
      return isCure ? Spacing::enough : 0;
    });
  }
}

void HazardCheck::advance(const Step &step, State &state, Problems &problems) {
  const Instruction &instruction = *step.instruction;
  const Roles &own = rolesOf(instruction);
  if (own.ends)
    reportAndCure(step, own.ends, state, problems);
  unsigned waitStates = isa::waitStates.distanceOf(instruction);
  moveOn(state, [&](uint8_t spacing) {
    return spacing ? spacings[spacing]->distanceOf(instruction) : waitStates;
  });
  if (own.wakes || instruction.passes)
    for (Open &open : state.open) {
      open.rules |= open.dormant & own.wakes;
      if (int passes =
              std::min(instruction.passes, open.step->instruction->passes))
        open.stalls = std::min<int>(open.stalls + passes - 1, open.reach);
    }
  for (Open open : own.starts) {
    open.step = &step;
    open.reach += open.spacing == 0 ? instruction.passes : 0;
    state.open.push_back(open);
  }
  if (isOpaqueCall(code.graph, step))
    state.open.clear();
}

void checkHazards(const CheckedCode &code, Problems &problems) {
  HazardCheck check(code);
  followPaths(code.graph, std::vector<State>(code.graph.blocks.size()),
              problems, std::bind_front(&HazardCheck::advance, &check));
}

} // namespace kiln::analysis
