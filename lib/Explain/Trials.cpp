// A kernel that spills is tried with higher caps, and one whose registers limit
// its occupancy with lower ones. One compile tries a change for every kernel
// that has one left.

#include "Explain/Trials.h"

#include "Compile/UnitBuilder.h"
#include "JobRunner/Jobs.h"

#include "llvm/ADT/StringMap.h"

namespace kiln {
namespace {

struct Idea {
  KernelBounds bounds;
  std::string change;
};

class Inventor {
public:
  Inventor(const Unit &unit, const KernelReport &kernel,
           const KernelBounds &own, const Occupancy &occupancy)
      : unit(unit), target(unit.target), kernel(kernel), own(own),
        occupancy(occupancy), demand(occupancy.demand) {}
  std::vector<Idea> run();

private:
  void liftAttributes();
  void lowerLaunchBound();
  void askForMoreWaves();
  /// As in the source, if that is HIP or CUDA, or else as in LLVM IR.
  std::string spell(const std::string &inSource,
                    const std::string &inIr) const {
    Format format = unit.source.content.format;
    return format == Format::Hip || format == Format::Cuda ? inSource : inIr;
  }
  std::string wavesPerEu(unsigned waves) const {
    return spell(text("__attribute__((amdgpu_waves_per_eu({0})))", waves),
                 text("\"amdgpu-waves-per-eu\"=\"{0}\"", waves));
  }

  const Unit &unit;
  const Target &target;
  const KernelReport &kernel;
  const KernelBounds &own;
  const Occupancy &occupancy;
  const Demand &demand;
  std::vector<Idea> ideas;
};

} // namespace

void Inventor::liftAttributes() {
  KernelBounds free = own;
  if (std::exchange(free.maxRegisters, 0))
    ideas.push_back({free, target.amd ? "no amdgpu-num-vgpr" : "no maxnreg"});
  for (unsigned fewer = own.minResident; fewer > 1;) {
    free.minResident = fewer /= 2;
    ideas.push_back(
        {free, target.amd ? wavesPerEu(fewer)
                          : spell(text("__launch_bounds__({0}, {1})",
                                       demand.maxBlockSize, fewer),
                                  text("\"nvvm.minctasm\"=\"{0}\"", fewer))});
  }
}

void Inventor::lowerLaunchBound() {
  unsigned launched = unit.options.integer(Option::BlockSize).value_or(1);
  unsigned cap = mostRegisters(target, demand, demand.maxBlockSize, 1);
  // Without a bound, ptxas is not held back by any.
  if (own.hasFixedSize || (target.nvidia && !own.maxThreads))
    return;
  for (unsigned threads = llvm::bit_floor(demand.maxBlockSize - 1);
       threads >= std::max(launched, demand.waveSize); threads /= 2) {
    unsigned most = mostRegisters(target, demand, threads, 1);
    if (std::exchange(cap, most) == most)
      continue;
    std::string change = spell(
        text("__launch_bounds__({0})", threads),
        target.amd ? text("\"amdgpu-flat-work-group-size\"=\"1,{0}\"", threads)
                   : text("\"nvvm.maxntid\"=\"{0}\"", threads));
    if (own.minResident > 1 || own.maxRegisters)
      change += " alone";
    ideas.push_back({{own.kernel, threads, std::min(own.minResident, 1U)},
                     change + ", with no larger blocks"});
  }
}

void Inventor::askForMoreWaves() {
  constexpr unsigned steps = 2;
  Demand trial = demand;
  unsigned waves = occupancy.waves;
  for (unsigned step = 0; step < steps; ++step) {
    trial.registers = mostRegisters(target, trial, trial.blockSize, waves + 1);
    trial.reservedRegisters = 0;
    unsigned more = trial.registers ? computeOccupancy(target, trial).waves : 0;
    if (more <= waves)
      return;
    waves = more;
    KernelBounds bounds = own;
    if (target.amd) {
      bounds.minResident = waves;
      ideas.push_back({bounds, wavesPerEu(waves)});
    } else {
      bounds.maxRegisters = trial.registers;
      // CUDA C++ has no kernel take both a launch bound and this.
      ideas.push_back(
          {bounds,
           own.maxThreads
               ? text("PTX's .maxnreg {0}", trial.registers)
               : spell(text("__maxnreg__({0})", trial.registers),
                       text("\"nvvm.maxnreg\"=\"{0}\"", trial.registers))});
    }
  }
}

std::vector<Idea> Inventor::run() {
  constexpr size_t most = 3;
  if (kernel.spillsToMemory()) {
    liftAttributes();
    lowerLaunchBound();
  } else if (llvm::is_contained(occupancy.limitedBy, Limit::Registers)) {
    askForMoreWaves();
  }
  ideas.resize(std::min(ideas.size(), most));
  return std::move(ideas);
}

static bool limitsRegisters(llvm::StringRef ptxasOption) {
  return ptxasOption.contains("maxrregcount");
}

static std::string whyNoIdea(const KernelReport &kernel) {
  if (!kernel.spillsToMemory())
    return "it does not spill, and fewer registers alone would not raise its "
           "occupancy";
  if (!kernel.explanation->cap.isReachedBy(kernel.registers.value_or(0)))
    return "it spills below its cap, as code does around calls or at -O0";
  return kernel.explanation->cap.cause == RegisterCap::Chip
             ? "no bound can give it more registers, so fewer values must be "
               "alive at once"
             : "its code is made for one size of block, and only a smaller one "
               "would get more registers";
}

/// The kernels of `unit`, with `changes`.
static llvm::Expected<std::vector<KernelReport>>
compileWith(const Context &context, Unit unit,
            std::vector<KernelBounds> changes) {
  std::vector<Diagnostic> warnings;
  if (changes.empty()) {
    unit.options.clear(Option::PtxasOption);
    for (const std::string &option : context.options.list(Option::PtxasOption))
      if (!limitsRegisters(option))
        unit.options.append(Option::PtxasOption, option);
  } else {
    KILN_ASSIGN(JobResult changed,
                runQuietJob(context,
                            {BoundTask{unit.target.id(), std::move(changes)},
                             unit.code},
                            warnings));
    unit.code = changed.as<Bounded>().ir;
  }
  BuiltUnit built = buildUnit(context, unit, {.checks = Goal::Nothing}, {});
  KILN_TRY(takeErrors(built.diagnostics));
  return std::move(built.report.kernels);
}

llvm::Error runTrials(const Context &context, const Unit &unit,
                      llvm::MutableArrayRef<KernelReport> kernels) {
  std::vector<Diagnostic> warnings;
  KILN_ASSIGN(
      JobResult read,
      runQuietJob(context, {BoundTask{unit.target.id()}, unit.code}, warnings));
  llvm::StringMap<KernelBounds> boundsOf;
  for (const KernelBounds &bounds : read.as<Bounded>().bounds)
    boundsOf[bounds.kernel] = bounds;
  bool hasOption =
      unit.target.nvidia &&
      llvm::any_of(unit.options.list(Option::PtxasOption), limitsRegisters);

  // The last round leaves the IR alone, and drops that option.
  struct Round {
    std::vector<KernelBounds> changes;
    std::vector<std::pair<KernelReport *, std::string>> subjects;
  };
  std::array<Round, 4> rounds;
  for (KernelReport &kernel : kernels) {
    if (!kernel.explanation || !kernel.occupancy)
      continue;
    Explanation &explanation = *kernel.explanation;
    const KernelBounds &own = boundsOf[kernel.name];
    explanation.cap = registerCapOf(unit.target, kernel.occupancy->demand,
                                    kernel.spillsToMemory(), &own);
    if (hasOption && explanation.cap.cause == RegisterCap::NotRecorded) {
      explanation.cap.cause = RegisterCap::Option;
      explanation.cap.reason = "ptxas's option --maxrregcount";
      rounds.back().subjects.emplace_back(&kernel, "no --maxrregcount");
    }
    std::vector<Idea> ideas =
        Inventor(unit, kernel, own, *kernel.occupancy).run();
    for (auto [round, idea] : llvm::zip(rounds, ideas)) {
      round.changes.push_back(idea.bounds);
      round.subjects.emplace_back(&kernel, idea.change);
    }
    explanation.whyNoTrials = whyNoIdea(kernel);
  }

  std::array<std::vector<KernelReport>, rounds.size()> outcomes;
  std::array<std::string, rounds.size()> problems;
  parallelFor(rounds.size(), context.options.jobs(), [&](size_t index) {
    if (!rounds[index].subjects.empty())
      problems[index] =
          llvm::toString(compileWith(context, unit, rounds[index].changes)
                             .moveInto(outcomes[index]));
  });
  for (auto [round, outcome] : llvm::zip(rounds, outcomes))
    for (const auto &[kernel, change] : round.subjects) {
      auto tried =
          std::ranges::find(outcome, kernel->name, &KernelReport::name);
      kernel->explanation->whyNoTrials.clear();
      kernel->explanation->trials.push_back(
          tried == outcome.end()
              ? Explanation::Trial{change}
              : Explanation::Trial{change, tried->registers,
                                   tried->spillBytes(), tried->occupancy});
    }
  for (const std::string &problem : problems)
    if (!problem.empty())
      return fail("a trial did not compile: {0}", problem);
  return llvm::Error::success();
}

} // namespace kiln
