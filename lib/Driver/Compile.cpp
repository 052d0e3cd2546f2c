// The `compile` action.

#include "Driver/Actions.h"
#include "Driver/Limits.h"
#include "Driver/Outputs.h"
#include "Driver/Plan.h"
#include "Driver/UnitBuilder.h"

namespace kiln {

static llvm::Error checkOptions(const Options &options) {
  if (options.flag(Option::SkipOpt) && options.has(Option::Passes))
    return wrongUsage("--skip-opt and --passes exclude each other");
  if (options.has(Option::RemoteCache))
    return RedisAddress::parse(options.text(Option::RemoteCache)).takeError();
  return llvm::Error::success();
}

static llvm::Expected<Goal> chooseGoal(const Options &options,
                                       llvm::ArrayRef<Unit> units) {
  Goal goal{parseStage(emitKind(options)).value_or(Stage::Binary)};
  goal.bitcode = goal.stage < Stage::Asm &&
                 options.text(Option::Output).ends_with_insensitive(".bc");
  for (Stage stage : allStages)
    if (options.flag(Option::KeepStages) && stage < goal.stage)
      goal.alsoWanted.push_back(stage);
  for (const Unit &unit : units) {
    goal.severalModules |= unit.module != units[0].module;
    goal.severalTargets |= unit.target != units[0].target;
    if (stageFormat(goal.stage, unit.target.vendor()) == Format::Unknown)
      return failIn(unit.source.name,
                    "{0} has no stage '{1}': ptxas goes from PTX to the binary",
                    unit.target.id(), stageName(goal.stage));
    if (unit.firstStage() > goal.stage)
      return failIn(
          unit.source.name, "this is {0}, which is past the stage '{1}'",
          infoOf(unit.code.format).description, stageName(goal.stage));
  }
  return goal;
}

static void reportUnusedReplacements(const Context &context,
                                     const Replacements &replacements,
                                     llvm::ArrayRef<BuiltUnit> built,
                                     Result &result) {
  std::set<std::string> modules;
  for (const BuiltUnit &unit : built) {
    result.settledReplacements.insert(unit.settledReplacements.begin(),
                                      unit.settledReplacements.end());
    modules.insert(unit.report.name);
  }
  const Request &request = context.request;
  // A batch checks what its lines share once, at its end.
  if (result.status == Status::Success &&
      (request.scope != Scope::BatchLine ||
       request.options.has(Option::Replace)))
    replacements.reportUnused(result.settledReplacements, modules,
                              request.scope == Scope::Whole, result);
}

static std::vector<OutputFile> stageOutputs(llvm::ArrayRef<BuiltUnit> built) {
  std::vector<OutputFile> files;
  for (auto [index, unit] : llvm::enumerate(built)) {
    const Artifact &last = unit.products.back().artifact;
    files.push_back({unit.report.name,
                     unit.report.name + "-" + unit.report.target,
                     infoOf(last.format).extension.str(),
                     last.bytes,
                     llvm::ArrayRef(unit.products).drop_back().vec(),
                     {index}});
  }
  return files;
}

llvm::Error compile(const Context &context, Result &result) {
  KILN_TRY(checkOptions(context.options));
  KILN_ASSIGN(Replacements replacements, Replacements::read(context.options));
  std::vector<Unit> units = planUnits(context, result);
  if (result.status != Status::Success)
    return llvm::Error::success();
  KILN_ASSIGN(Goal goal, chooseGoal(context.options, units));

  std::vector<BuiltUnit> built(units.size());
  parallelFor(units.size(), context.jobs(), [&](size_t index) {
    built[index] = buildUnit(context, units[index], goal, replacements);
  });
  for (auto [unit, outcome] : llvm::zip(units, built)) {
    for (const Diagnostic &diagnostic : outcome.diagnostics)
      result.add(diagnostic);
    result.report.modules.push_back(outcome.report);
    for (const auto &[stage, artifact] : outcome.products)
      result.artifacts.push_back({text("{0}/{1}/{2}", unit.module,
                                       outcome.report.target, stageName(stage)),
                                  artifact.bytes});
    result.fail(dumpReport(context, unit, outcome));
  }
  reportUnusedReplacements(context, replacements, built, result);
  if (result.status == Status::Success)
    checkLimits(context.options, result);
  if (result.status != Status::Success)
    return llvm::Error::success();
  return writeOutputs(context, stageOutputs(built), result);
}

} // namespace kiln
