// Finds what is used while a load may still be under way. The state is the list
// of such loads, each with its age: the fewest operations, on any path, that
// its counter has counted since and that cannot overtake it. Were the load
// still under way, so would all of those be. So a wait for at most that many
// covers it, and so does an age that the counter cannot hold.

#include "Analysis/LdsRanges.h"
#include "Analysis/RegisterSet.h"

namespace kiln::analysis {
namespace {

struct Pending {
  enum Role : uint8_t {
    WritesRegisters,
    ReadsRegisters,
    WritesLds,
    StoresToLds
  };

  bool hasRegisters() const { return role <= ReadsRegisters; }
  /// Whether the two need the same waits before the same instructions.
  bool standsFor(const Pending &other) const {
    return role == other.role && counter == other.counter &&
           isOrdered == other.isOrdered &&
           (role == WritesLds ? step == other.step
                              : registers == other.registers &&
                                    step->instruction->events ==
                                        other.step->instruction->events);
  }

  const Step *step;
  isa::Registers registers;
  Role role;
  uint8_t counter;
  bool isOrdered;
  uint8_t age = 0;
  /// Other waves read LDS after a barrier, so that is where they need the wait.
  const Step *barrier = nullptr;
  uint8_t ageAtBarrier = 0;
};

struct State {
  bool add(const Pending &more) {
    auto *same = llvm::find_if(
        pending, [&](const Pending &one) { return one.standsFor(more); });
    if (same == pending.end()) {
      pending.push_back(more);
      if (more.hasRegisters())
        busy.add(more.registers);
      return true;
    }
    if (same->age <= more.age)
      return false;
    *same = more;
    return true;
  }
  bool join(const State &other) {
    bool grows = other.ldsMayBeFilled && !std::exchange(ldsMayBeFilled, true);
    for (const Pending &more : other.pending)
      grows |= add(more);
    return grows;
  }
  void wait(const isa::Waits &waits) {
    busy = {};
    llvm::erase_if(pending, [&](const Pending &one) {
      bool isDone = waits[one.counter] <= one.age;
      ldsMayBeFilled |= isDone && one.role == Pending::WritesLds;
      if (!isDone && one.hasRegisters())
        busy.add(one.registers);
      return isDone;
    });
  }

  llvm::SmallVector<Pending, 0> pending;
  /// The registers of `pending`.
  RegisterSet busy;
  /// On some path, a write to LDS has finished.
  bool ldsMayBeFilled = false;
};

class WaitCheck {
public:
  explicit WaitCheck(const CheckedCode &code) : code(code), chip(code.chip) {
    none.fill(isa::noWait);
    if (llvm::any_of(code.graph.steps, [](const Step &step) {
          return step.instruction->loadsIntoLds;
        }))
      ranges = findLdsRanges(code);
  }
  void advance(const Step &step, State &state, Problems &problems);

private:
  bool conflicts(const Pending &load, const Instruction &user,
                 const Use &use) const;
  void checkRegisters(const Step &step, State &state, Problems &problems);
  void checkLds(const Step &step, State &state, Problems &problems);
  void doubt(const Step &step, State &state, Problems &problems,
             llvm::function_ref<bool(const Pending &)> isOfConcern,
             const char *opening, const char *closing) const;
  void checkDoubts(const Step &step, State &state, Problems &problems) const;
  void placeWait(Problem &problem, isa::Waits waits) const;
  void issue(const Step &step, State &state) const;

  const CheckedCode &code;
  const isa::ChipRules &chip;
  isa::Waits none;
  llvm::DenseMap<const Step *, LdsRange> ranges;
};

} // namespace

/// The registers that `use` of `instruction` is about.
static isa::Registers narrowed(const Instruction &instruction, const Use &use) {
  isa::Registers registers = use.registers;
  // An ALU's result takes all of a register's place, even if it is a half.
  registers.part =
      use.access == Use::Read ? isa::Whole : instruction.loadedPart;
  return registers;
}

bool WaitCheck::conflicts(const Pending &load, const Instruction &user,
                          const Use &use) const {
  if (!load.hasRegisters() || !load.registers.overlaps(narrowed(user, use)))
    return false;
  if (use.access == Use::Read)
    return load.role == Pending::WritesRegisters;
  bool arrivesLater = load.isOrdered &&
                      user.events == load.step->instruction->events &&
                      (user.unit == isa::Unit::SharedMemory ||
                       (user.unit == isa::Unit::VectorMemory &&
                        !(chip.quirks & isa::UnorderedWrites)));
  return !arrivesLater;
}

/// A clause may hold no wait, so one for an instruction in it goes before it.
void WaitCheck::placeWait(Problem &problem, isa::Waits waits) const {
  constexpr unsigned longestClause = 64;
  const Step *first =
      &code.graph.steps[code.graph.blocks[problem.step->block].begin];
  isa::Waits earlier = waits;
  for (const Step *at = problem.insertBefore;
       problem.insertBefore == problem.step && at != first &&
       problem.step - at < longestClause;) {
    const Instruction &before = *(--at)->instruction;
    if (before.kind == Instruction::Clause &&
        problem.step - at <= before.field(0, 6) + 1) {
      problem.insertBefore = at;
      waits = earlier;
    }
    if (llvm::is_contained(problem.related, at))
      break;
    for (auto [index, counter] : llvm::enumerate(chip.counters))
      if (counter.events & before.events && earlier[index] != isa::noWait)
        earlier[index] -= earlier[index] > 0;
  }
  problem.insert = chip.spell(waits);
  for (unsigned count : waits)
    problem.strength += count == isa::noWait ? 0 : longestClause - count;
}

void WaitCheck::checkRegisters(const Step &step, State &state,
                               Problems &problems) {
  const Instruction &instruction = *step.instruction;
  isa::Waits waits = none;
  std::array<const Step *, isa::maxCounters> loads = {};
  Problem problem{Finding::Wait, &step};
  // The sources go first, since a read is the plainer thing to report.
  for (const Use &use : llvm::reverse(instruction.uses)) {
    if (!state.busy.hasAny(use.registers))
      continue;
    for (const Pending &load : state.pending) {
      if (load.age >= waits[load.counter] || !conflicts(load, instruction, use))
        continue;
      waits[load.counter] = load.age;
      loads[load.counter] = load.step;
      isa::Registers shared = use.registers;
      shared.first = std::max(shared.first, load.registers.first);
      shared.count = 1;
      problem.related = {load.step};
      problem.opening =
          text(" {0} {1}, which ", use.access == Use::Read ? "reads" : "writes",
               shared.name());
      problem.closing = load.role == Pending::WritesRegisters
                            ? " may still be loading"
                            : " may not have read yet";
    }
  }
  if (problem.related.empty())
    return;
  for (const Step *load : loads)
    if (load && !llvm::is_contained(problem.related, load))
      problem.related.push_back(load);
  placeWait(problem, waits);
  problems.push_back(std::move(problem));
  state.wait(waits);
}

void WaitCheck::checkLds(const Step &step, State &state, Problems &problems) {
  bool reads = step.instruction->first(Use::Write).has_value();
  const Pending *certain = nullptr;
  const Pending *possible = nullptr;
  auto own = ranges.find(&step);
  for (const Pending &load : state.pending) {
    if (load.role != Pending::WritesLds)
      continue;
    auto theirs = ranges.find(load.step);
    bool areBounded = own != ranges.end() && theirs != ranges.end();
    if (areBounded &&
        own->second.bytes.intersectWith(theirs->second.bytes).isEmptySet())
      continue;
    // With nothing else in LDS, a read can be meant only for these loads.
    bool isCertain =
        (reads && !state.ldsMayBeFilled) ||
        (areBounded && theirs->second.isExact &&
         theirs->second.bytes.contains(own->second.bytes.getLower()));
    const Pending *&youngest = isCertain ? certain : possible;
    if (!youngest || load.age < youngest->age)
      youngest = &load;
  }
  if (certain) {
    isa::Waits waits = none;
    waits[certain->counter] =
        certain->barrier ? certain->ageAtBarrier : certain->age;
    Problem problem{Finding::Wait,
                    &step,
                    reads ? " reads LDS that " : " writes LDS that ",
                    {certain->step},
                    " may still be loading"};
    problem.insertBefore = certain->barrier ? certain->barrier : &step;
    placeWait(problem, waits);
    problems.push_back(std::move(problem));
    waits[certain->counter] = certain->age;
    state.wait(waits);
  } else if (possible) {
    problems.push_back(
        {Finding::Unchecked,
         &step,
         " uses LDS while ",
         {possible->step},
         " may be loading into it, and whether their addresses meet is not "
         "known"});
  }
}

/// For a wait that is needed unless the author knows better.
void WaitCheck::doubt(const Step &step, State &state, Problems &problems,
                      llvm::function_ref<bool(const Pending &)> isOfConcern,
                      const char *opening, const char *closing) const {
  isa::Waits waits = none;
  const Step *example = nullptr;
  for (const Pending &one : state.pending)
    if (isOfConcern(one) && one.age < waits[one.counter]) {
      waits[one.counter] = one.age;
      example = one.step;
    }
  if (!example)
    return;
  problems.push_back({code.kindOfDoubt(Finding::Wait),
                      &step,
                      opening,
                      {example},
                      closing,
                      chip.spell(waits)});
  if (code.isForRepair)
    state.wait(waits);
}

void WaitCheck::checkDoubts(const Step &step, State &state,
                            Problems &problems) const {
  const Instruction &instruction = *step.instruction;
  // Compilers finish their stores to LDS before a barrier. Pipelined code may
  // leave one that only a later barrier is for.
  if (instruction.kind == Instruction::Barrier)
    doubt(
        step, state, problems,
        [](const Pending &one) { return one.role == Pending::StoresToLds; },
        " lets other waves go on while ",
        " may still be storing to LDS, which is a fault if they use those "
        "bytes next");
  if (instruction.indexesRegisters)
    doubt(
        step, state, problems,
        [&](const Pending &one) {
          return one.role == Pending::WritesRegisters &&
                 (one.registers.file == Sgprs) ==
                     instruction.isNamed("S_MOVREL");
        },
        " chooses a register by its number while ", " may be loading one");
  if (instruction.kind == Instruction::Jump &&
      !instruction.callsThroughRegisters() &&
      code.graph.blocks[step.block].successors.empty())
    doubt(
        step, state, problems,
        [](const Pending &one) { return one.role == Pending::WritesRegisters; },
        " returns to a caller that is not known while ",
        " may still be loading, which a compiler's code does not expect");
}

void WaitCheck::issue(const Step &step, State &state) const {
  const Instruction &instruction = *step.instruction;
  for (auto [index, counter] : llvm::enumerate(chip.counters)) {
    if (!(counter.events & instruction.events))
      continue;
    Pending started{&step,
                    {},
                    Pending::WritesRegisters,
                    uint8_t(index),
                    chip.isOrdered(instruction.events, index)};
    bool overflows = false;
    for (Pending &earlier : state.pending)
      if (earlier.counter == index && earlier.isOrdered && started.isOrdered)
        overflows |= ++earlier.age >= counter.max;
    if (overflows) {
      isa::Waits full = none;
      full[index] = counter.max;
      state.wait(full);
    }
    if (instruction.loadsIntoLds && counter.events & isa::VectorLoad) {
      started.role = Pending::WritesLds;
      state.add(started);
    }
    if (instruction.touchesLds && !instruction.first(Use::Write)) {
      started.role = Pending::StoresToLds;
      state.add(started);
    }
    bool exports = instruction.unit == isa::Unit::Export;
    started.role = exports ? Pending::ReadsRegisters : Pending::WritesRegisters;
    for (const Use &use : instruction.uses)
      if (use.access == (exports ? Use::Read : Use::Write) && !use.isImplicit) {
        started.registers = narrowed(instruction, use);
        state.add(started);
      }
  }
}

void WaitCheck::advance(const Step &step, State &state, Problems &problems) {
  const Instruction &instruction = *step.instruction;
  if (!state.pending.empty()) {
    checkRegisters(step, state, problems);
    if (instruction.touchesLds)
      checkLds(step, state, problems);
    checkDoubts(step, state, problems);
    if (instruction.kind == Instruction::Wait)
      state.wait(chip.waitsOf(instruction));
    if (instruction.kind == Instruction::Barrier)
      for (Pending &load : state.pending) {
        load.barrier = &step;
        load.ageAtBarrier = load.age;
      }
  }
  if (instruction.events)
    issue(step, state);
  state.ldsMayBeFilled |=
      (instruction.touchesLds || instruction.unit == isa::Unit::Flat) &&
      !instruction.first(Use::Write);
  if (isOpaqueCall(code.graph, step))
    state = {.ldsMayBeFilled = true};
}

void checkWaits(const CheckedCode &code, Problems &problems) {
  std::vector<State> states(code.graph.blocks.size());
  isa::Waits forLoads = {};
  for (auto [count, counter] : llvm::zip(forLoads, code.chip.counters))
    count = counter.events == isa::VectorStore ? isa::noWait : 0;
  for (auto [entry, kernel] : llvm::zip(code.graph.entries, code.kernels)) {
    if (!entry || kernel)
      continue;
    states[*entry].ldsMayBeFilled = true;
    const Step &first = code.graph.stepsOf(code.graph.blocks[*entry]).front();
    if (first.instruction->kind != Instruction::Wait)
      problems.push_back(
          {code.kindOfDoubt(Finding::Wait),
           &first,
           " starts a function whose callers are not known, and a compiler's "
           "code leaves it to the callee to wait for its loads",
           {},
           "",
           code.chip.spell(forLoads)});
  }
  WaitCheck check(code);
  followPaths(code.graph, std::move(states), problems,
              std::bind_front(&WaitCheck::advance, &check));
}

} // namespace kiln::analysis
