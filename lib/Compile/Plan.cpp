#include "Compile/Plan.h"

#include "UserFiles/Inputs.h"

namespace kiln {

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

/// For each target, the first HIP source takes the others in, to link them.
static void mergeRelocatable(std::vector<Unit> &units) {
  std::vector<Unit> merged;
  for (Unit &unit : units) {
    auto first = llvm::find_if(merged, [&](const Unit &earlier) {
      return earlier.target == unit.target &&
             earlier.source.content.format == Format::Hip;
    });
    if (first == merged.end() || unit.source.content.format != Format::Hip) {
      merged.push_back(std::move(unit));
      continue;
    }
    first->links.push_back({unit.source.name, unit.code});
    first->frontEndCached &= unit.frontEndCached;
    first->frontEndLog += unit.frontEndLog;
    addTimings(first->frontEndTimings, unit.frontEndTimings);
    llvm::append_range(first->frontEndFiles, unit.frontEndFiles);
  }
  units = std::move(merged);
}

/// What `option` has no effect on; empty if it may have one.
static std::string idleSubject(const OptionInfo &option, const EmitKind &kind,
                               const Plan &plan) {
  std::string emit = ("--emit " + kind.name).str();
  if ((option.id == Option::Library || option.id == Option::LibraryPath) &&
      !kind.has(IsProgram))
    return emit;
  if ((option.id == Option::NoTimes || option.id == Option::MlirFormat) &&
      !kind.has(IsMlir))
    return emit;
  if (option.id == Option::Compress && !kind.has(Compressible))
    return emit;
  if (option.id == Option::Check && kind.stage < Stage::Asm)
    return emit;
  auto fitsVendor = [&](const Unit &unit) {
    return !(option.traits & (unit.target.amd ? NvidiaOnly : AmdOnly));
  };
  auto applies = [&](const Unit &unit) {
    bool needsSource =
        (option.traits & NeedsSource) ||
        (option.id == Option::Rdc && unit.links.empty()) ||
        (option.id == Option::Define &&
         unit.code.format != Format::AmdAssembly &&
         !(unit.target.amd && unit.options.has(Option::Replace)));
    return fitsVendor(unit) &&
           (!(option.traits & NeedsIr) || unit.firstStage() == Stage::Ir) &&
           (!needsSource || !plan.hosts.empty() ||
            isSource(unit.source.content.format));
  };
  if (plan.units.empty() || llvm::any_of(plan.units, applies))
    return "";
  const Unit &unit = plan.units[0];
  return fitsVendor(unit) ? infoOf(unit.source.content.format).description.str()
                          : unit.target.id();
}

/// clang's options for the steps after its front end, and what does their job.
constexpr std::pair<llvm::StringRef, llvm::StringRef> backEndOptions[] = {
    {"-mllvm", "--mllvm"},
    {"-O", "-O"},
    {"-fpass-plugin", "--passes"},
    {"-fno-vectorize", "--mllvm=-vectorize-loops=false"},
    {"-fno-slp-vectorize", "--mllvm=-slp-threshold=1000000"},
    {"-Xcuda-ptxas", "--ptxas-option"},
    {"-Xoffload-linker", "--link"},
};

static void warnOfBackEndOptions(const Options &options, const Plan &plan,
                                 Result &result) {
  if (llvm::none_of(plan.units, [](const Unit &unit) {
        return isSource(unit.source.content.format);
      }))
    return;
  for (llvm::StringRef word : options.list(Option::ClangOption))
    for (auto [start, instead] : backEndOptions)
      if (word.starts_with(start))
        result.warn(
            text("--clang-option={0} does not reach the device code's "
                 "optimiser or back end, which clang does not run; use {1}",
                 word, instead));
}

static void warnOfWhatIsIdle(const Context &context, const EmitKind &kind,
                             llvm::ArrayRef<Target> targets, const Plan &plan,
                             Result &result) {
  for (const OptionInfo &option : optionTable())
    if (context.request.options.has(option.id))
      if (std::string subject = idleSubject(option, kind, plan);
          !subject.empty())
        result.warn(text("--{0} has no effect on {1}", option.key, subject));
  for (const Target &target : targets)
    if (kind.stage && llvm::none_of(plan.units, [&](const Unit &unit) {
          return unit.target.chip() == target.chip();
        }))
      result.warn(text("no input can be built for {0}", target.id()));
}

llvm::Expected<Plan> makePlan(const Context &context, const EmitKind &kind,
                              Result &result) {
  std::vector<Target> targets;
  std::vector<SourceFile> links;
  result.fail(
      parseTargets(context.options.list(Option::Target)).moveInto(targets));
  result.fail(readLinks(context.options.list(Option::Link)).moveInto(links));
  for (const Target &target : targets)
    result.fail(checkSettings(target, context.options));
  KILN_TRY(result.check());

  llvm::ArrayRef<Input> inputs = context.request.inputs;
  std::vector<Plan> parts(inputs.size());
  parallelFor(inputs.size(), context.options.jobs(), [&](size_t index) {
    parts[index] = planInput(context, kind, inputs[index], targets);
  });
  Plan plan;
  for (Plan &part : parts) {
    for (Diagnostic &diagnostic : part.diagnostics)
      result.add(std::move(diagnostic));
    std::ranges::move(part.units, std::back_inserter(plan.units));
    std::ranges::move(part.hosts, std::back_inserter(plan.hosts));
    std::ranges::move(part.filesRead, std::back_inserter(plan.filesRead));
  }
  KILN_TRY(result.check());
  for (Unit &unit : plan.units) {
    for (const SourceFile &link : unit.links)
      context.files.noteRead(link.name, ReadAs::Linked);
    unit.links.insert(unit.links.begin(), links.begin(), links.end());
  }
  if (context.options.flag(Option::Rdc))
    mergeRelocatable(plan.units);
  makeNamesUnique(plan.units);
  warnOfWhatIsIdle(context, kind, targets, plan, result);
  warnOfBackEndOptions(context.options, plan, result);
  return plan;
}

} // namespace kiln
