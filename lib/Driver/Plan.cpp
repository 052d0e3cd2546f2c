#include "Driver/Plan.h"

#include "Binary/Detect.h"
#include "Driver/Jobs.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

using llvm::StringRef;

namespace kiln {
namespace {

/// What one input gives.
struct PlannedInput {
  std::vector<Unit> units;
  std::vector<Diagnostic> diagnostics;
};

} // namespace

llvm::Expected<SourceFile> readInput(const Input &input, StringRef language,
                                     bool map) {
  Blob bytes = input.bytes.value_or(Blob());
  if (!input.bytes) {
    KILN_ASSIGN(bytes, map ? mapFile(input.name) : readFile(input.name));
  }
  if (bytes.empty())
    return failIn(input.name, "the file is empty");
  return SourceFile{input.name, detect(bytes, input.name, language)};
}

std::string moduleNameOf(StringRef path, const Target &target) {
  StringRef stem = llvm::sys::path::stem(path).trim("<>");
  // A file that kiln wrote has its target after the module's name.
  if (!stem.starts_with("-"))
    stem.consume_back("-" + target.id());
  return safeFileName(stem.empty() ? "module" : stem);
}

static llvm::Expected<std::vector<Target>>
requestedTargets(const Options &options) {
  std::vector<Target> targets;
  for (StringRef list : options.list(Option::Target))
    for (StringRef id : llvm::split(list, ',')) {
      KILN_ASSIGN(Target target, Target::parse(id));
      if (!llvm::is_contained(targets, target))
        targets.push_back(target);
    }
  return targets;
}

static llvm::Error checkSettings(const Target &target, const Options &options) {
  if (!target.amd)
    return llvm::Error::success();
  if (auto size = options.integer(Option::WaveSize);
      size && !target.amd->hasWaveSize(*size))
    return fail("{0} has no wave{1} mode", target.chip(), *size);
  if (auto version = options.integer(Option::CodeObjectVersion);
      version && *version < 6 && target.amd->isGeneric())
    return fail("{0} needs code object version 6, not {1}", target.chip(),
                *version);
  return llvm::Error::success();
}

static llvm::Expected<std::vector<SourceFile>>
readLinks(llvm::ArrayRef<std::string> paths) {
  std::vector<SourceFile> links;
  for (const std::string &path : paths) {
    KILN_ASSIGN(SourceFile file, readInput({path}));
    if (!isLlvm(file.content.format) &&
        file.content.format != Format::AmdObject)
      return failIn(
          path, "only LLVM IR and AMD objects can be linked, but this is {0}",
          infoOf(file.content.format).description);
    links.push_back(std::move(file));
  }
  return links;
}

static llvm::Error noTarget() {
  return fail("no target: the input names none, so give one with -t, as in "
              "-t gfx942 or -t sm_90");
}

/// Assembly and binaries are tied to a target, so of several requested, they
/// take those that fit.
static llvm::Expected<std::vector<Target>>
targetsOfMachineCode(const Artifact &code, llvm::ArrayRef<Target> requested) {
  KILN_ASSIGN(std::optional<Target> declared, declaredTarget(code));
  if (requested.empty() && !declared)
    return noTarget();
  if (requested.empty() && declared)
    return std::vector{*declared};
  std::vector<Target> fitting;
  std::vector<std::string> ids;
  for (const Target &target : requested) {
    ids.push_back(target.id());
    if (declared ? canBuildAs(code.format, *declared, target)
                 : infoOf(code.format).vendor == target.vendor())
      fitting.push_back(target);
  }
  if (!fitting.empty())
    return fitting;
  return fail({.message = text("this is {0}{1}, so it cannot be built for {2}",
                               infoOf(code.format).description,
                               declared ? " for " + declared->id() : "",
                               listWith("or", ids)),
               .anchors = {".amdgcn_target", ".target"}});
}

/// Has a worker find the modules and targets, and translate MLIR.
static llvm::Error import(const Context &context, const Unit &common,
                          llvm::ArrayRef<Target> requested,
                          PlannedInput &planned) {
  Job job{
      .task = Task::Import, .options = context.options, .input = common.code};
  for (const Target &target : requested)
    job.targets.push_back(target.id());
  if (context.options.flag(Option::Debug))
    job.sourceName = common.source.name;
  JobOutcome outcome = runJob(context, std::move(job));
  llvm::append_range(planned.diagnostics, outcome.result.diagnostics);
  if (outcome.result.failed())
    return llvm::Error::success();
  if (outcome.result.modules.empty())
    return noTarget();

  for (const ImportedModule &module : outcome.result.modules) {
    Unit unit = common;
    KILN_ASSIGN(unit.target, Target::parse(module.target));
    unit.module = module.name.empty() ? "" : safeFileName(module.name);
    unit.options = context.options.over(module.options);
    if (!module.ir.bytes.empty())
      unit.code = module.ir;
    KILN_ASSIGN(auto links, readLinks(module.options.list(Option::Link)));
    llvm::append_range(unit.links, links);
    for (const Artifact &embedded : module.links)
      unit.links.push_back(
          {unit.source.name + " (embedded library)", embedded});
    unit.frontEndCached = outcome.cached;
    unit.frontEndTimings = outcome.result.timings;
    planned.units.push_back(std::move(unit));
  }
  return llvm::Error::success();
}

static llvm::Error findUnits(const Context &context, const Unit &common,
                             std::vector<Target> targets,
                             PlannedInput &planned) {
  Format format = common.code.format;
  if (format == Format::Unknown)
    return fail("cannot tell what this file is; kiln compiles MLIR, LLVM IR, "
                "AMDGCN assembly and objects, and PTX, and -x says which");
  if (isMlir(format) || (isLlvm(format) && targets.empty()))
    return import(context, common, targets, planned);
  if (!isLlvm(format)) {
    KILN_ASSIGN(targets, targetsOfMachineCode(common.code, targets));
  }
  for (const Target &target : targets)
    planned.units.emplace_back(common).target = target;
  return llvm::Error::success();
}

static PlannedInput planInput(const Context &context, const Input &input,
                              llvm::ArrayRef<Target> targets,
                              const std::vector<SourceFile> &links) {
  PlannedInput planned;
  Unit common{.options = context.options, .links = links};
  auto plan = [&]() -> llvm::Error {
    KILN_ASSIGN(common.source,
                readInput(input, context.options.text(Option::Language)));
    common.code = common.source.content;
    KILN_TRY(findUnits(context, common, targets, planned));
    for (Unit &unit : planned.units) {
      KILN_TRY(checkSettings(unit.target, unit.options));
      if (unit.module.empty())
        unit.module = moduleNameOf(input.name, unit.target);
    }
    return llvm::Error::success();
  };
  takeDiagnostics(inFile(input.name, plan()), planned.diagnostics);
  for (Diagnostic &diagnostic : planned.diagnostics)
    attribute(diagnostic, {input.name, common.source.content});
  return planned;
}

/// Files and artifacts are named after the module and the target.
static void makeNamesUnique(std::vector<Unit> &units) {
  std::set<std::pair<std::string, std::string>> taken;
  for (Unit &unit : units) {
    std::string name = unit.module;
    for (unsigned copy = 2;
         !taken.emplace(unit.module, unit.target.id()).second; ++copy)
      unit.module = text("{0}.{1}", name, copy);
  }
}

static void warnOfIdleOptions(const Context &context,
                              llvm::ArrayRef<Unit> units, Result &result) {
  for (const OptionInfo &info : optionTable()) {
    if (!context.request.options.has(info.id))
      continue;
    auto fitsVendor = [&](const Unit &unit) {
      return !(info.traits & (unit.target.amd ? NvidiaOnly : AmdOnly));
    };
    auto applies = [&](const Unit &unit) {
      return fitsVendor(unit) &&
             (!(info.traits & NeedsIr) || unit.firstStage() == Stage::Ir);
    };
    if (llvm::none_of(units, applies))
      result.warn(text("--{0} has no effect on {1}", info.key,
                       fitsVendor(units[0])
                           ? infoOf(units[0].code.format).description.str()
                           : units[0].target.id()));
  }
}

std::vector<Unit> planUnits(const Context &context, Result &result) {
  std::vector<Target> targets;
  std::vector<SourceFile> links;
  result.fail(requestedTargets(context.options).moveInto(targets));
  result.fail(readLinks(context.options.list(Option::Link)).moveInto(links));
  for (const Target &target : targets)
    result.fail(checkSettings(target, context.options));
  if (result.status != Status::Success)
    return {};

  llvm::ArrayRef<Input> inputs = context.request.inputs;
  std::vector<PlannedInput> planned(inputs.size());
  parallelFor(inputs.size(), context.jobs(), [&](size_t index) {
    planned[index] = planInput(context, inputs[index], targets, links);
  });
  std::vector<Unit> units;
  for (PlannedInput &input : planned) {
    for (Diagnostic &diagnostic : input.diagnostics)
      result.add(std::move(diagnostic));
    std::ranges::move(input.units, std::back_inserter(units));
  }
  if (result.status != Status::Success)
    return {};
  makeNamesUnique(units);
  warnOfIdleOptions(context, units, result);
  return units;
}

} // namespace kiln
