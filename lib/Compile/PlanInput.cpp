// Takes one input to where the stages begin, whatever its format.

#include "Binary/Containers/HostAssembly.h"
#include "Binary/Containers/Packages.h"
#include "Binary/Detect.h"
#include "Compile/AssemblyInput.h"
#include "Compile/Plan.h"
#include "FrontEnd/SourceFlags.h"
#include "FrontEnd/Sources.h"
#include "JobRunner/Toolchain.h"
#include "Support/Text.h"
#include "UserFiles/Inputs.h"

#include "llvm/TargetParser/Triple.h"

namespace kiln {
namespace {

class InputPlanner {
public:
  InputPlanner(const Context &context, const EmitKind &kind,
               llvm::ArrayRef<Target> requested)
      : context(context), kind(kind), requested(requested) {}
  Plan run(const Input &input);

private:
  llvm::Error planFile();
  llvm::Error planCode(const Artifact &code, llvm::ArrayRef<Target> targets);
  llvm::Error import(const Artifact &code, llvm::ArrayRef<Target> targets);
  llvm::Error unpackOffloadBinaries();
  llvm::Error planSource();
  llvm::Error addSourceUnit(const Target &target, const JobOutcome &outcome);
  Unit &addUnit(const Target &target, const Artifact &code);

  const Context &context;
  const EmitKind &kind;
  llvm::ArrayRef<Target> requested;
  SourceFile source;
  Plan plan;
};

} // namespace

static llvm::Error noTarget() {
  return fail("no target: the input names none, so give one with -t, as in "
              "-t gfx942 or -t sm_90");
}

static std::string listOf(llvm::ArrayRef<Target> targets) {
  std::vector<std::string> ids;
  for (const Target &target : targets)
    ids.push_back(target.id());
  return listWith("or", ids);
}

/// Code that is tied to a target or a vendor takes, of several requested, those
/// that fit.
static llvm::Expected<std::vector<Target>>
fittingTargets(const Artifact &code, llvm::ArrayRef<Target> requested) {
  KILN_ASSIGN(std::optional<Target> declared, declaredTarget(code));
  if (requested.empty() && declared)
    return std::vector{*declared};
  if (requested.empty())
    return noTarget();
  std::vector<Target> fitting;
  for (const Target &target : requested)
    if (declared ? canBuildAs(code.format, *declared, target)
                 : infoOf(code.format).vendor.value_or(target.vendor()) ==
                       target.vendor())
      fitting.push_back(target);
  if (!fitting.empty())
    return fitting;
  return fail({.message = text("this is {0}{1}, so it cannot be built for {2}",
                               infoOf(code.format).description,
                               declared ? " for " + declared->id() : "",
                               listOf(requested)),
               .anchors = {".amdgcn_target", ".target"}});
}

Unit &InputPlanner::addUnit(const Target &target, const Artifact &code) {
  return plan.units.emplace_back(Unit{moduleNameOf(source.name, &target),
                                      target, source, context.options, code});
}

/// Has a worker find the modules and targets, and translate MLIR.
llvm::Error InputPlanner::import(const Artifact &code,
                                 llvm::ArrayRef<Target> targets) {
  ImportTask task;
  for (const Target &target : targets)
    task.targets.push_back(target.id());
  if (context.options.flag(Option::Debug))
    task.sourceName = source.name;
  JobOutcome outcome =
      runJob(context, {std::move(task), code, context.options});
  llvm::append_range(plan.diagnostics, outcome.result.diagnostics);
  llvm::append_range(plan.filesRead, outcome.result.filesRead);
  KILN_TRY(checkNoErrors(outcome.result.diagnostics));
  const Imported &imported = outcome.result.as<Imported>();
  if (imported.modules.empty())
    return noTarget();

  for (const ImportedModule &module : imported.modules) {
    KILN_ASSIGN(Target target, Target::parse(module.target));
    Unit &unit = addUnit(target, module.ir.bytes.empty() ? code : module.ir);
    if (!module.name.empty())
      unit.module = safeFileName(module.name);
    unit.options = context.options.over(module.options);
    unit.place = module.place;
    KILN_ASSIGN(unit.links, readLinks(module.options.list(Option::Link)));
    for (const Artifact &embedded : module.links)
      unit.links.push_back({source.name + " (embedded library)", embedded});
    unit.frontEndCached = outcome.cached;
    unit.frontEndTimings = outcome.result.timings;
    unit.frontEndSavings = savingsOf(outcome.result, "the import");
    unit.frontEndLog = outcome.result.log;
  }
  return llvm::Error::success();
}

llvm::Error InputPlanner::planCode(const Artifact &code,
                                   llvm::ArrayRef<Target> targets) {
  if (isMlir(code.format) || (isLlvm(code.format) && targets.empty()))
    return import(code, targets);
  // Which target it names is then up to the preprocessor, and checked later.
  bool isOpen = isPreprocessed(source, context.options) && !targets.empty() &&
                code.bytes.str().count(".amdgcn_target") > 1;
  KILN_ASSIGN(std::vector<Target> fitting,
              fittingTargets(isOpen ? Artifact{code.format} : code, targets));
  for (const Target &target : fitting)
    addUnit(target, code);
  return llvm::Error::success();
}

llvm::Error InputPlanner::unpackOffloadBinaries() {
  KILN_ASSIGN(auto images, readOffloadBinaries(source.content.bytes));
  std::vector<std::string> present;
  std::vector<Target> served;
  for (const OffloadImage &image : images) {
    present.push_back(image.arch.empty() ? image.triple : image.arch);
    llvm::Triple triple(image.triple);
    Artifact code = detect(image.bytes, "");
    if (!triple.isAMDGCN() && !triple.isNVPTX())
      continue;
    if (!isLlvm(code.format) && infoOf(code.format).stage == Stage::Ir)
      return fail("the image for {0} is {1}", present.back(),
                  infoOf(code.format).description);
    std::optional<Target> own;
    if (!image.arch.empty() && image.arch != "generic") {
      KILN_ASSIGN(own, Target::parse(image.arch));
    }
    std::vector<Target> targets;
    for (const Target &target : requested)
      if (own ? *own == target : triple.isAMDGCN() == (target.amd != nullptr))
        targets.push_back(target);
    if (requested.empty() && own)
      targets = {*own};
    // If its import fails, the other images may have errors to report too.
    if (requested.empty() || !targets.empty())
      KILN_TRY(llvm::handleErrors(planCode(code, targets),
                                  [](const AlreadyReported &) {}));
    llvm::append_range(served, targets);
  }
  for (const Target &target : requested)
    if (!llvm::is_contained(served, target))
      return fail("no image is for {0}; the file has {1}", target.id(),
                  listWith("and", present));
  if (plan.units.empty() && !hasError(plan.diagnostics))
    return fail("no image is for a GPU; the file has {0}",
                listWith("and", present));
  return llvm::Error::success();
}

llvm::Error InputPlanner::addSourceUnit(const Target &target,
                                        const JobOutcome &outcome) {
  Format language = source.content.format;
  Unit &unit =
      addUnit(target, {Format::LlvmBitcode, outcome.result.as<Blob>()});
  unit.frontEndCached = outcome.cached;
  unit.frontEndTimings = outcome.result.timings;
  unit.frontEndSavings = savingsOf(outcome.result, "the front end's result");
  unit.frontEndLog = outcome.result.log;
  unit.frontEndFiles = outcome.result.filesRead;
  if (language != Format::OpenCl)
    unit.sourceHash = sourceHashOf(source, context.options);
  for (const std::string &word : context.options.list(Option::ClangOption))
    if (word.starts_with("-Rpass"))
      unit.options.append(Option::Remarks, word);
  if (language == Format::Hip)
    unit.options.set(Option::Internalize);
  if (language == Format::Cuda)
    unit.options.set(Option::ModuleComment, ptxSourceComment(unit.sourceHash));
  if (language == Format::OpenCl && target.nvidia &&
      !context.options.flag(Option::NoDeviceLibs)) {
    Search builtins = Toolchain(context.options, context.environment).libclc();
    if (builtins.found.empty())
      return fail("OpenCL C for NVIDIA needs libclc, which was not found; {0}",
                  builtins.advice);
    KILN_ASSIGN(unit.links, readLinks(builtins.found));
  }
  return llvm::Error::success();
}

llvm::Error InputPlanner::planSource() {
  const FormatInfo &language = infoOf(source.content.format);
  std::vector<Target> targets;
  if (language.hasDeviceCode && kind.stage) {
    KILN_ASSIGN(targets, fittingTargets(source.content, requested));
  }
  bool wantsHost = language.hasHostCode && kind.has(TakesHostCode);
  std::vector<JobOutcome> outcomes(targets.size() + (wantsHost ? 1 : 0));
  parallelFor(outcomes.size(), context.options.jobs(), [&](size_t index) {
    outcomes[index] = compileSource(
        context, source, index < targets.size() ? &targets[index] : nullptr);
  });
  for (const JobOutcome &outcome : outcomes) {
    llvm::append_range(plan.diagnostics, outcome.result.diagnostics);
    llvm::append_range(plan.filesRead, outcome.result.filesRead);
  }
  for (auto [target, outcome] : llvm::zip(targets, outcomes))
    KILN_TRY(addSourceUnit(target, outcome));
  if (!wantsHost)
    return llvm::Error::success();
  const JobResult &host = outcomes.back().result;
  plan.hosts.push_back({source, {Format::HostAssembly, host.as<Blob>()}});
  if (!plan.units.empty())
    for (const std::string &saving : savingsOf(host, "it"))
      plan.units.back().frontEndSavings.push_back("host code: " + saving);
  return llvm::Error::success();
}

llvm::Error InputPlanner::planFile() {
  Format &format = source.content.format;
  format = languageOf(source, context.options, requested);
  const FormatInfo &info = infoOf(format);
  if (size_t nul = source.content.bytes.str().find('\0');
      format == Format::Unknown && nul != llvm::StringRef::npos)
    return fail("cannot tell what this file is: it is no binary that kiln "
                "compiles, and no text, since it has a NUL byte at offset {0}",
                nul);
  if (format == Format::Unknown)
    return fail(
        "cannot tell what this file is; kiln compiles HIP, CUDA, OpenCL "
        "C, MLIR, LLVM IR, AMDGCN assembly and objects, PTX and offload "
        "binaries, and -x says which");
  if (!info.hasDeviceCode && !kind.has(TakesHostCode))
    return fail("this is {0}, with no device code; it goes with --emit exe or "
                "host-object{1}",
                info.description,
                isSource(format) ? ", unless -x says that it is HIP or CUDA"
                                 : "");
  if (!kind.stage && (!isSource(format) || !info.hasHostCode))
    return fail("this is {0}, and --emit {1} takes HIP, CUDA or C++ source",
                info.description, kind.name);
  if (isSource(format))
    return planSource();
  if (format == Format::OffloadBinary)
    return unpackOffloadBinaries();
  if (info.hasDeviceCode)
    return planCode(source.content, requested);
  plan.hosts.push_back({source, source.content});
  return llvm::Error::success();
}

Plan InputPlanner::run(const Input &input) {
  source.name = input.name;
  auto attempt = [&]() -> llvm::Error {
    KILN_ASSIGN(source,
                readInput(input, context.options.text(Option::Language)));
    KILN_TRY(planFile());
    for (const Unit &unit : plan.units)
      KILN_TRY(checkSettings(unit.target, unit.options));
    return llvm::Error::success();
  };
  takeDiagnostics(inFile(input.name, attempt()), plan.diagnostics);
  for (Diagnostic &diagnostic : plan.diagnostics)
    attribute(diagnostic, source);
  return std::move(plan);
}

Plan planInput(const Context &context, const EmitKind &kind, const Input &input,
               llvm::ArrayRef<Target> requested) {
  return InputPlanner(context, kind, requested).run(input);
}

} // namespace kiln
