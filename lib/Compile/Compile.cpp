#include "Compile/Compile.h"

#include "Compile/Checking.h"
#include "Compile/DumpName.h"
#include "Compile/Limits.h"
#include "Compile/Loading.h"
#include "Compile/Plan.h"
#include "Compile/SideFiles.h"
#include "UserFiles/Inputs.h"
#include "UserFiles/Outputs.h"

#include "llvm/ADT/Sequence.h"

namespace kiln {

static llvm::Error checkOptions(const Options &options) {
  if (options.flag(Option::SkipOpt) && options.has(Option::Passes))
    return wrongUsage("--skip-opt and --passes exclude each other");
  if (options.flag(Option::Rdc) && options.has(Option::Llvm))
    return wrongUsage(
        "--rdc links with kiln's own LLVM, so it does not go with --llvm; "
        "'kiln cc CLANG -fgpu-rdc' uses that clang's");
  if (options.has(Option::RemoteCache))
    return RedisAddress::parse(options.text(Option::RemoteCache)).takeError();
  return llvm::Error::success();
}

static llvm::Error checkReachable(const Unit &unit, const EmitKind &kind,
                                  Stage stage) {
  const std::string &file = unit.source.name;
  if (kind.vendor.value_or(unit.target.vendor()) != unit.target.vendor())
    return failIn(file, "--emit {0} cannot hold code for {1}", kind.name,
                  unit.target.id());
  if (stageFormat(stage, unit.target.vendor()) == Format::Unknown)
    return failIn(file,
                  "{0} has no stage '{1}': ptxas goes from PTX to the binary",
                  unit.target.id(), stageName(stage));
  if (unit.firstStage() > stage)
    return failIn(file, "this is {0}, which is past the stage '{1}'",
                  infoOf(unit.code.format).description, stageName(stage));
  return llvm::Error::success();
}

static llvm::Expected<Goal> chooseGoal(const Context &context,
                                       const EmitKind &kind,
                                       llvm::ArrayRef<Unit> units) {
  const Options &options = context.options;
  Goal goal{kind.stage.value_or(Stage::Binary)};
  goal.severalModules = goal.severalTargets =
      context.request.scope == Scope::BuildStep;
  goal.bitcode = goal.stage < Stage::Asm &&
                 (kind.package ||
                  options.text(Option::Output).ends_with_insensitive(".bc"));
  goal.wantsPtx = kind.package != nullptr;
  goal.keepsKernelOrder = kind.has(NumbersKernels);
  for (Stage stage : allStages)
    if (options.flag(Option::KeepStages) && stage < goal.stage)
      goal.alsoWanted.push_back(stage);
  for (const Unit &unit : units) {
    goal.severalModules |= unit.module != units[0].module;
    goal.severalTargets |= unit.target != units[0].target;
    KILN_TRY(checkReachable(unit, kind, goal.stage));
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
      (request.scope < Scope::BatchLine ||
       request.options.has(Option::Replace)))
    replacements.reportUnused(result.settledReplacements, modules,
                              request.scope, result);
}

/// The last stage's product is the output, and the others are kept beside it.
/// With `packaged`, the package is the output, and all stages are kept beside
/// it.
static void addStageOutputs(const Contents &contents, bool packaged,
                            std::vector<OutputFile> &files) {
  for (auto [index, built] : llvm::enumerate(contents.device)) {
    const ModuleReport &report = built.outcome.report;
    llvm::ArrayRef<StageProduct> products = built.outcome.products;
    KILN_ASSERT(!products.empty() &&
                llvm::is_sorted(llvm::map_range(
                    products, std::mem_fn(&StageProduct::stage))) &&
                "the last product is taken as the output");
    for (const auto &[stage, artifact] : products)
      contents.result.artifacts.push_back(
          {text("{0}/{1}/{2}", report.name, report.target, stageName(stage)),
           artifact.bytes});
    if (!packaged)
      files.push_back({report.name,
                       report.name + "-" + report.target,
                       infoOf(products.back().artifact.format).extension.str(),
                       products.back().artifact.bytes,
                       {},
                       {index}});
    for (const auto &[stage, artifact] : products.drop_back(packaged ? 0 : 1))
      files.back().kept.emplace_back(
          text("{0}.{1}{2}",
               packaged ? text(".{0}-{1}", report.name, report.target) : "",
               stageName(stage), infoOf(artifact.format).extension),
          artifact.bytes);
  }
}

static llvm::Expected<std::vector<OutputFile>>
makeOutputs(const Contents &contents, const EmitKind &kind) {
  std::vector<NamedArtifact> &artifacts = contents.result.artifacts;
  std::vector<OutputFile> files;
  if (!kind.stage) {
    for (const HostCode &host : contents.plan.hosts) {
      std::string module = moduleNameOf(host.source.name);
      artifacts.push_back(
          {text("{0}/host/{1}", module, kind.name), host.code.bytes});
      files.push_back({module + "-host", module + "-host", kind.extension.str(),
                       host.code.bytes});
    }
    return files;
  }
  if (kind.package) {
    KILN_ASSIGN(Blob bytes, kind.package(contents));
    artifacts.push_back({kind.name.str(), bytes});
    std::string stem =
        contents.device.empty()
            ? moduleNameOf(contents.context.request.inputs[0].name)
            : contents.device[0].unit.module;
    bool isForNvidia =
        !kind.nvidiaExtension.empty() && contents.device[0].unit.target.nvidia;
    OutputFile &file = files.emplace_back(OutputFile{
        stem, stem, (isForNvidia ? kind.nvidiaExtension : kind.extension).str(),
        bytes});
    llvm::append_range(file.modules, llvm::seq(contents.device.size()));
    file.executable = kind.has(IsProgram);
  }
  if (!kind.package || contents.context.options.flag(Option::KeepStages))
    addStageOutputs(contents, kind.package != nullptr, files);
  return files;
}

static llvm::Expected<std::vector<OutputFile>>
checkAndMakeOutputs(const Contents &contents, const EmitKind &kind) {
  KILN_TRY(contents.result.check());
  checkLimits(contents.context.options, contents.result);
  KILN_TRY(contents.result.check());
  return makeOutputs(contents, kind);
}

/// The files that the outputs were made from.
static std::set<std::string> prerequisitesOf(const Contents &contents) {
  std::set<std::string> paths;
  auto addAll = [&](llvm::ArrayRef<FileRead> files) {
    for (const FileRead &file : files)
      if (file.use != FileRead::Incidental)
        paths.insert(file.path);
  };
  if (!contents.context.options.has(Option::Depfile))
    return paths;
  for (const Input &input : contents.context.request.inputs)
    if (!input.bytes)
      paths.insert(input.name);
  addAll(contents.plan.filesRead);
  for (const Built &built : contents.device) {
    addAll(built.outcome.filesRead);
    for (const SourceFile &link : built.unit.links)
      if (link.isPlainFile)
        paths.insert(link.name);
    for (const ReplacedStage &replaced : built.outcome.report.replaced)
      paths.insert(replaced.file);
  }
  return paths;
}

/// Nothing is written until all is claimed. A compile that failed still has its
/// dump.
static llvm::Error writeAllFiles(const Contents &contents,
                                 std::vector<BuiltUnit> &built,
                                 llvm::ArrayRef<OutputFile> files) {
  const auto &[context, plan, device, result] = contents;
  KILN_TRY(context.files.checkReads());
  std::optional<ClaimedOutputs> outputs;
  if (result.status == Status::Success) {
    KILN_ASSIGN(outputs,
                ClaimedOutputs::claim(context, files, prerequisitesOf(contents),
                                      result));
  }
  for (auto [unit, outcome] : llvm::zip(plan.units, built))
    KILN_TRY(claimSideFiles(context, unit, outcome));
  for (auto [unit, outcome] : llvm::zip(plan.units, built)) {
    result.fail(writeSideFiles(context, unit, outcome));
    for (const Diagnostic &diagnostic : outcome.diagnostics)
      result.add(diagnostic);
  }
  KILN_TRY(result.check());
  return outputs->write(result);
}

llvm::Error compile(const Context &context, Result &result) {
  KILN_TRY(checkOptions(context.options));
  KILN_ASSIGN(Replacements replacements, Replacements::read(context.options));
  EmitKind kind = chooseEmitKind(context.options);
  KILN_ASSIGN(Plan plan, makePlan(context, kind, result));
  KILN_ASSIGN(Goal goal, chooseGoal(context, kind, plan.units));

  std::vector<BuiltUnit> built(plan.units.size());
  auto build = context.request.load ? buildForLoading : buildUnit;
  parallelFor(built.size(), context.options.jobs(), [&](size_t index) {
    nameDump(context, replacements, plan.units[index]);
    built[index] = build(context, plan.units[index], goal, replacements);
  });
  Contents contents{context, plan, {}, result};
  for (auto [unit, outcome] : llvm::zip(plan.units, built)) {
    for (const Diagnostic &diagnostic : outcome.diagnostics)
      result.add(diagnostic);
    result.report.modules.push_back(outcome.report);
    contents.device.push_back({unit, outcome});
  }
  reportUnusedReplacements(context, replacements, built, result);
  for (auto [unit, outcome] : llvm::zip(plan.units, built))
    addFindings(outcome.findings, unit.source.name,
                strictnessOf(context.options), result);
  std::vector<OutputFile> files;
  result.fail(checkAndMakeOutputs(contents, kind).moveInto(files));
  return writeAllFiles(contents, built, files);
}

} // namespace kiln
