#include "Compile/UnitBuilder.h"

#include "Binary/Detect.h"
#include "Binary/Image.h"
#include "Binary/Nvidia/Ptx.h"
#include "Binary/Nvidia/PtxasLog.h"
#include "Compile/AssemblyInput.h"
#include "Compile/Checking.h"
#include "JobRunner/Jobs.h"
#include "JobRunner/Steps.h"
#include "JobRunner/Toolchain.h"
#include "Support/Text.h"

using llvm::StringRef;

namespace kiln {
namespace {

/// A run of consecutive stages: all of a unit, or, when it is split, the stages
/// before the split, those of one part, or the final link.
struct Leg {
  Job job;
  /// The last stage that the user sees, and can dump or replace.
  Stage lastShown;
  /// Earlier stages belong to another leg.
  Stage firstShown = Stage::Ir;
  /// The part's folder within the unit's dump.
  std::string part;
  /// What made that part.
  std::optional<SplitRules> rules;
};

class UnitBuilder {
public:
  UnitBuilder(const Context &context, const Unit &unit, const Goal &goal,
              const Replacements &replacements)
      : context(context), unit(unit), goal(goal), replacements(replacements) {}
  BuiltUnit build();

private:
  Leg wholeLeg() const;
  llvm::Expected<bool> canSplit();
  Compiled runLeg(Leg leg, BuiltUnit &into) const;
  llvm::Error tryLeg(Leg &leg, BuiltUnit &into, Compiled &made) const;
  Compiled runSplit();
  llvm::Error reportKernels(const Compiled &made);
  llvm::Error check(const Artifact &code);
  Replacements::Query queryFor(const Leg &leg) const;

  const Context &context;
  const Unit &unit;
  const Goal &goal;
  const Replacements &replacements;
  BuiltUnit built;
};

} // namespace

static void merge(BuiltUnit &into, const BuiltUnit &part) {
  llvm::append_range(into.diagnostics, part.diagnostics);
  llvm::append_range(into.settledReplacements, part.settledReplacements);
  llvm::append_range(into.filesRead, part.filesRead);
  llvm::append_range(into.dumps, part.dumps);
  llvm::append_range(into.assemblies, part.assemblies);
  llvm::append_range(into.report.replaced, part.report.replaced);
  into.report.cached &= part.report.cached;
  into.report.log += part.report.log;
  addTimings(into.report.timings, part.report.timings);
}

Leg UnitBuilder::wholeLeg() const {
  CompileTask task{.target = unit.target.id(),
                   .first = unit.firstStage(),
                   .last = goal.stage,
                   .wanted = goal.alsoWanted,
                   .bitcode = goal.bitcode,
                   .replaces = goal.replaces,
                   .emptiesFunctions = goal.emptiesFunctions,
                   .passLimit = goal.passLimit,
                   .marksArrays = goal.marksArrays};
  for (const SourceFile &link : unit.links)
    task.links.push_back(link.content);
  task.wanted.push_back(goal.stage);
  if (goal.wantsPtx && unit.target.nvidia)
    task.wanted.push_back(Stage::Asm);
  // An object gives the figures for assembly, at little cost.
  if (unit.target.amd && goal.stage == Stage::Asm)
    task.wanted.push_back(task.last = Stage::Object);
  Job job{std::move(task), unit.code, unit.options};
  job.tools = Toolchain(unit.options, context.environment)
                  .toolsFor(job, unit.target.vendor());
  return {std::move(job), goal.stage};
}

Replacements::Query UnitBuilder::queryFor(const Leg &leg) const {
  return {joinPath(unit.dumpPath, leg.part),
          unit.target,
          std::max(leg.job.compile().first, leg.firstShown),
          leg.lastShown,
          leg.part.empty(),
          goal.severalTargets};
}

static DumpedStages stagesToDump(const Leg &leg, const Compiled &made) {
  DumpedStages stages{leg.part, {}, leg.rules};
  for (const StageProduct &product : made.products)
    if (product.stage >= leg.firstShown && product.stage <= leg.lastShown)
      stages.products.push_back(product);
  return stages;
}

/// The part of `job` that assembles `code`.
static Job assemblingOnly(const Job &job, const Artifact &code) {
  const CompileTask &task = job.compile();
  return {CompileTask{.target = task.target,
                      .first = Stage::Asm,
                      .last = Stage::Object,
                      .includeFolders = task.includeFolders,
                      .defines = task.defines},
          code, job.options, job.tools};
}

llvm::Error UnitBuilder::tryLeg(Leg &leg, BuiltUnit &into,
                                Compiled &made) const {
  Job &job = leg.job;
  CompileTask &task = job.compile();
  std::optional<StageFile> chosen;
  if (!replacements.empty()) {
    KILN_ASSIGN(chosen,
                replacements.choose(queryFor(leg), context.files, into));
  }
  if (chosen) {
    task.replacement = {chosen->stage, chosen->file.content,
                        chosen->loose && goal.severalModules};
  }
  if (job.input.format == Format::AmdAssembly)
    KILN_TRY(
        prepareAssembly(context, unit, unit.source, job.input, task, into));
  if (chosen && chosen->file.content.format == Format::AmdAssembly)
    KILN_TRY(prepareAssembly(context, unit, chosen->file,
                             task.replacement->artifact, task, into));
  bool dumps = unit.options.has(Option::Dump);
  if (dumps)
    task.wanted.assign(std::begin(allStages), std::end(allStages));

  JobOutcome outcome = runJob(context, job);
  JobResult &result = outcome.result;
  made = std::move(result.as<Compiled>());
  into.isForAnotherModule = made.isForAnotherModule;
  into.passes = std::move(made.passes);
  into.report.cached &= outcome.cached;
  into.report.log += result.log;
  llvm::append_range(into.filesRead, result.filesRead);
  addTimings(into.report.timings, result.timings);
  llvm::append_range(into.report.savings, savingsOf(result, "the code"));
  if (chosen && (made.replaced || result.failed()))
    into.settledReplacements.push_back(chosen->file.name);
  if (chosen && made.replaced)
    noteReplacement(*chosen, unit, into);
  const Artifact &code = made.replaced ? task.replacement->artifact : job.input;
  if (code.format == Format::AmdAssembly)
    into.assemblies.push_back(
        {made.replaced ? chosen->file.name : unit.source.name,
         assemblingOnly(job, code)});
  for (Diagnostic diagnostic : result.diagnostics) {
    pointAtUsersLine(diagnostic, job);
    attribute(diagnostic, unit.source, unit.links,
              chosen ? &chosen->file : nullptr);
    into.diagnostics.push_back(std::move(diagnostic));
  }
  // The stages before a failure are the ones most worth seeing.
  if (dumps)
    into.dumps.push_back(stagesToDump(leg, made));
  return llvm::Error::success();
}

Compiled UnitBuilder::runLeg(Leg leg, BuiltUnit &into) const {
  Compiled made;
  bool keepsPtx = goal.wantsPtx && unit.target.nvidia;
  takeDiagnostics(tryLeg(leg, into, made), into.diagnostics);
  for (const StageProduct &product : made.products)
    if (product.stage == goal.stage ||
        (keepsPtx && product.stage == Stage::Asm) ||
        (llvm::is_contained(goal.alsoWanted, product.stage) &&
         product.stage >= leg.firstShown && product.stage <= leg.lastShown))
      into.products.push_back(product);
  return made;
}

llvm::Expected<bool> UnitBuilder::canSplit() {
  if (!unit.options.flag(Option::Split) || !unit.target.amd ||
      unit.firstStage() != Stage::Ir)
    return false;
  auto decline = [&](StringRef reason) {
    built.diagnostics.push_back(
        {Severity::Warning, ("--split has no effect, because " + reason).str(),
         unit.source.name});
    return false;
  };
  if (goal.stage != Stage::Binary)
    return decline("only a binary is linked from parts");
  if (unit.options.has(Option::Llvm))
    return decline(
        "only kiln's own LLVM splits a module, and --llvm names another");
  if (goal.keepsKernelOrder)
    return decline("it can change the order of the kernels");
  if (replacements.empty())
    return true;
  BuiltUnit ignored;
  KILN_ASSIGN(auto chosen, replacements.choose(queryFor(wholeLeg()),
                                               context.files, ignored));
  if (chosen && chosen->stage > Stage::Linked && chosen->stage < Stage::Binary)
    return decline(chosen->file.name + " replaces the whole module");
  return true;
}

/// Long names are cut, so a hash keeps their folders apart.
static std::string folderOfPart(StringRef name) {
  std::string folder = safeFileName(name);
  return folder == name ? folder
                        : folder + "-" + Digest::of(name).hex().substr(0, 8);
}

Compiled UnitBuilder::runSplit() {
  Leg whole = wholeLeg();
  Leg head = whole;
  head.job.compile().last = head.lastShown = Stage::Linked;
  SplitRules rules = replacements.splitRulesOf(unit.dumpPath);
  head.job.compile().partition = rules;
  std::vector<ModulePart> parts = runLeg(head, built).parts;
  if (built.failed())
    return {};

  std::vector<BuiltUnit> outcomes(parts.size());
  std::vector<Artifact> objects(parts.size());
  std::atomic<bool> allAreCounted = true;
  Leg common{{.task = CompileTask{.target = unit.target.id(),
                                  .first = Stage::Linked,
                                  .last = Stage::Object,
                                  .wanted = {Stage::Object}},
              .options = unit.options,
              .tools = whole.job.tools},
             Stage::Object,
             Stage::Optimized};
  common.rules = rules;
  // The final link finds what is undefined.
  common.job.options.set(Option::AllowUndefined);
  forEachPart(context, parts, [&](size_t index) {
    Leg leg = common;
    leg.job.input = {Format::LlvmBitcode, parts[index].bitcode};
    leg.part = folderOfPart(parts[index].name);
    outcomes[index].report.cached = true;
    Compiled made = runLeg(std::move(leg), outcomes[index]);
    if (const Artifact *object = made.product(Stage::Object))
      objects[index] = *object;
    if (made.hasUncountedCode)
      allAreCounted = false;
  });
  // Cached parts took no time now. Only a full hit shows the stored times.
  if (!built.report.cached)
    for (BuiltUnit &outcome : outcomes)
      if (outcome.report.cached)
        discountTimings(outcome.report.timings);
  for (const BuiltUnit &outcome : outcomes)
    merge(built, outcome);
  built.report.savings.push_back(
      text("--split made {0}; {1} came from the cache",
           countOf(parts.size(), "part"),
           llvm::count_if(outcomes, [](const BuiltUnit &outcome) {
             return outcome.report.cached;
           })));
  if (built.failed())
    return {};

  Leg tail = whole;
  CompileTask &link = tail.job.compile();
  link.first = Stage::Object;
  tail.firstShown = Stage::Binary;
  tail.job.input = objects[0];
  link.objectsAreCounted =
      allAreCounted && llvm::none_of(link.links, [](const Artifact &file) {
        return file.format == Format::AmdObject;
      });
  llvm::append_range(link.links, llvm::drop_begin(objects));
  return runLeg(std::move(tail), built);
}

llvm::Error UnitBuilder::check(const Artifact &code) {
  bool isAskedFor =
      goal.checks == Goal::AllCode || unit.options.flag(Option::Check);
  if (!unit.target.amd || goal.checks == Goal::Nothing ||
      (built.assemblies.empty() && !isAskedFor))
    return llvm::Error::success();
  KILN_ASSIGN(Checked checked,
              checkCode(context, code, {.isForRepair = goal.isForRepair}));
  built.findings = std::move(checked.findings);
  built.shape = std::move(checked.shape);
  for (UsersAssembly &assembly : std::exchange(built.assemblies, {}))
    KILN_TRY(findAssemblyLines(context, std::move(assembly), built.findings));
  return llvm::Error::success();
}

llvm::Error UnitBuilder::reportKernels(const Compiled &made) {
  std::vector<KernelReport> &kernels = built.report.kernels;
  const Artifact *code = made.product(Stage::Binary);
  if (!code)
    code = made.product(Stage::Object);
  if (code) {
    KILN_ASSIGN(Image image, readImage(*code));
    // Packages label an image with the unit's target.
    if (!canBuildAs(code->format, image.target, unit.target))
      return fail("the binary came out for {0}, but the target is {1}",
                  image.target.id(), unit.target.id());
    kernels = kiln::reportKernels(image, unit.options);
    // The log of a compile whose binary was then replaced is not about it.
    if (!built.report.hasReplaced(Stage::Binary))
      addSpillsFromLog(built.report.log, kernels);
    for (KernelReport &kernel : kernels)
      adviseOnSpills(image.target, kernel);
    KILN_TRY(check(*code));
  }
  for (const std::string &name : made.kernelNames)
    kernels.push_back({name});
  // One of a program's several source files may well have none.
  if (kernels.empty() && goal.stage == Stage::Binary &&
      (!goal.severalModules || unit.sourceHash.empty()))
    built.diagnostics.push_back({Severity::Warning,
                                 text("'{0}' has no kernels", unit.module),
                                 unit.source.name});
  return llvm::Error::success();
}

BuiltUnit UnitBuilder::build() {
  built.report = {.name = unit.module,
                  .target = unit.target.id(),
                  .vendor = unit.target.vendor(),
                  .format = goal.bitcode
                                ? Format::LlvmBitcode
                                : stageFormat(goal.stage, unit.target.vendor()),
                  .cached = unit.frontEndCached,
                  .log = unit.frontEndLog,
                  .timings = unit.frontEndTimings,
                  .savings = unit.frontEndSavings};
  auto run = [&]() -> llvm::Error {
    KILN_ASSIGN(bool split, canSplit());
    Compiled made = split ? runSplit() : runLeg(wholeLeg(), built);
    KILN_TRY(checkNoErrors(built.diagnostics));
    return reportKernels(made);
  };
  takeDiagnostics(inFile(unit.source.name, run()), built.diagnostics);
  return std::move(built);
}

BuiltUnit buildUnit(const Context &context, const Unit &unit, const Goal &goal,
                    const Replacements &replacements) {
  return UnitBuilder(context, unit, goal, replacements).build();
}

} // namespace kiln
