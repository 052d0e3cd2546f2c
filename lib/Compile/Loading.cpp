#include "Compile/Loading.h"

#include "Binary/Detect.h"
#include "Binary/Fit.h"
#include "Binary/Image.h"
#include "Compile/DumpFolder.h"
#include "Compile/IrSignatures.h"
#include "Driver/Inputs.h"
#include "Support/Text.h"

#include "llvm/Support/Path.h"

using llvm::StringRef;

namespace kiln {
namespace {

/// The size of each argument of each kernel, where it is known.
using Sizes = std::map<std::string, std::vector<std::optional<uint64_t>>>;

class Loading {
public:
  Loading(const Context &context, Unit unit, Goal goal,
          Replacements replacements)
      : context(context), settings(*context.request.load),
        unit(std::move(unit)), goal(std::move(goal)),
        replacements(std::move(replacements)) {}
  llvm::Error build();

  BuiltUnit built;

private:
  std::string expand(StringRef pattern) const;
  llvm::Error addReplacements();
  llvm::Expected<bool> buildAlone(const StageFile &chosen);
  llvm::Error writeIr(StringRef pattern, Stage stage);
  void adopt(BuiltUnit outcome);

  const Context &context;
  const LoadSettings &settings;
  Unit unit;
  Goal goal;
  Replacements replacements;
};

} // namespace

Target targetForDevice(const Artifact &code, const Target &device) {
  std::optional<Target> declared =
      llvm::expectedToOptional(declaredTarget(code)).value_or(std::nullopt);
  if (declared && code.format != Format::Ptx &&
      whyUnfit(*declared, code.format, device).empty())
    return *declared;
  // The code is for this very chip, so it may use all that the chip has.
  if (Target specific{.nvidia = device.nvidia, .suffix = 'a'};
      device.nvidia && specific.firstPtxVersion())
    return specific;
  return device;
}

std::string Loading::expand(StringRef pattern) const {
  std::string path;
  while (!pattern.empty())
    if (pattern.consume_front("{target}")) {
      path += settings.device.id();
    } else if (pattern.consume_front("{module}")) {
      path += unit.module;
    } else {
      path += pattern[0];
      pattern = pattern.drop_front();
    }
  return path;
}

llvm::Error Loading::addReplacements() {
  std::string module = expand(settings.replacementModule);
  std::string object = expand(settings.replacementObject);
  if (object.empty())
    return module.empty() ? llvm::Error::success()
                          : replacements.add(Stage::Ir, module);
  if (!module.empty())
    built.diagnostics.push_back(
        {Severity::Warning,
         text("this replacement is not used, because {0} hides it", object),
         module});
  KILN_ASSIGN(SourceFile file, readInput({object}));
  // Assembly and linked binaries are as welcome as objects.
  Stage stage = infoOf(file.content.format).stage;
  if (stage < Stage::Asm)
    stage = unit.target.amd ? Stage::Object : Stage::Asm;
  return replacements.add(stage, object);
}

static llvm::Expected<Sizes> argumentSizes(const BuiltUnit &built) {
  Sizes sizes;
  const Artifact &code = built.products.back().artifact;
  if (isLlvm(code.format)) {
    for (const auto &[name, types] : readIrSignatures(code.bytes.str()))
      llvm::transform(types, std::back_inserter(sizes[name]), sizeOfIrType);
    return sizes;
  }
  KILN_ASSIGN(Image image, readImage(code));
  for (const KernelSignature &signature : signaturesOf(image))
    llvm::transform(signature.arguments,
                    std::back_inserter(sizes[signature.name]),
                    [](const KernelArgument &one) { return one.size; });
  return sizes;
}

/// The program goes on passing the original's arguments.
static llvm::Error checkTakesTheSame(const Sizes &original,
                                     const Sizes &edited) {
  for (const auto &[name, before] : original) {
    auto found = edited.find(name);
    if (found == edited.end())
      return fail("the replacement lacks the kernel '{0}'", name);
    const auto &after = found->second;
    std::string change;
    for (auto [index, sizes] : llvm::enumerate(llvm::zip(before, after)))
      if (auto [was, is] = sizes; was && was != is && change.empty())
        change = text("argument {0} had {1} and now has {2}", index,
                      countOf(*was, "byte"), is.value_or(0));
    if (before.size() != after.size())
      change = text("it had {0} and now has {1}", before.size(), after.size());
    if (!change.empty())
      return fail("the replacement changes the arguments of kernel '{0}': {1}",
                  name, change);
  }
  return llvm::Error::success();
}

void Loading::adopt(BuiltUnit outcome) {
  llvm::append_range(outcome.settledReplacements, built.settledReplacements);
  outcome.diagnostics.insert(outcome.diagnostics.begin(),
                             built.diagnostics.begin(),
                             built.diagnostics.end());
  built = std::move(outcome);
}

/// Builds `chosen` as an input of its own; the original only has to give its
/// kernels. False if it turns out to be meant for another module.
llvm::Expected<bool> Loading::buildAlone(const StageFile &chosen) {
  Goal shortest = goal;
  shortest.alsoWanted.clear();
  if (unit.firstStage() == Stage::Ir)
    shortest.stage = Stage::Ir;
  Unit plain = unit;
  plain.options.clear(Option::Dump);
  plain.options.clear(Option::Split);
  BuiltUnit original = runUnit(context, plain, shortest, {});

  plain.source = chosen.file;
  plain.code = chosen.file.content;
  plain.target = targetForDevice(plain.code, settings.device);
  plain.options = settings.irOptions.only(ForWorker).over(plain.options);
  if (chosen.stage == Stage::Optimized)
    plain.options.set(Option::SkipOpt);
  BuiltUnit edited =
      original.failed() ? original : runUnit(context, plain, goal, {});
  if (edited.failed()) {
    adopt(std::move(edited));
    return true;
  }

  KILN_ASSIGN(Sizes before, argumentSizes(original));
  KILN_ASSIGN(Sizes after, argumentSizes(edited));
  if (chosen.loose && goal.severalModules &&
      llvm::none_of(before,
                    [&](auto &one) { return after.contains(one.first); }))
    return false;
  KILN_TRY(inFile(chosen.file.name, checkTakesTheSame(before, after)));
  if (shortest.stage == Stage::Ir)
    edited.products.insert(edited.products.begin(), original.products.back());
  edited.settledReplacements.push_back(chosen.file.name);
  noteReplacement(chosen, unit, edited);
  adopt(std::move(edited));
  return true;
}

llvm::Error Loading::writeIr(StringRef pattern, Stage stage) {
  if (pattern.empty())
    return llvm::Error::success();
  std::string path = expand(pattern);
  const Artifact *ir = findProduct(built.products, stage);
  if (!ir && !built.failed())
    built.diagnostics.push_back(
        {Severity::Warning,
         text("not written, because no IR is compiled for {0}", unit.module),
         path});
  if (!ir)
    return llvm::Error::success();
  for (const ReplacedStage &replaced : built.report.replaced)
    if (llvm::sys::fs::equivalent(replaced.file, path)) {
      built.diagnostics.push_back({Severity::Warning,
                                   "not written, because it is the replacement",
                                   path});
      return llvm::Error::success();
    }
  if (StringRef folder = llvm::sys::path::parent_path(path); !folder.empty())
    KILN_TRY(createFolders(folder));
  return writeFile(path, ir->bytes);
}

llvm::Error Loading::build() {
  goal.severalModules |= settings.oneOfSeveralModules;
  goal.alsoWanted = {Stage::Ir};
  if (!settings.preOptIr.empty())
    goal.alsoWanted.push_back(Stage::Linked);
  if (!settings.postOptIr.empty()) {
    goal.alsoWanted.push_back(Stage::Optimized);
    unit.options.clear(Option::Split);
  }
  KILN_TRY(addReplacements());

  BuiltUnit hidden;
  KILN_ASSIGN(std::optional<StageFile> chosen,
              replacements.choose({.dumpPath = dumpPathOf(unit),
                                   .target = unit.target,
                                   .first = Stage::Ir,
                                   .last = Stage::Binary,
                                   .takesLooseFiles = true,
                                   .oneOfSeveralTargets = false},
                                  hidden));
  bool standsAlone =
      chosen && (unit.firstStage() > Stage::Ir ||
                 chosen->file.name == expand(settings.replacementObject));
  bool done = false;
  if (standsAlone) {
    llvm::append_range(built.diagnostics, hidden.diagnostics);
    built.settledReplacements = hidden.settledReplacements;
    KILN_ASSIGN(done, buildAlone(*chosen));
  }
  if (!done)
    adopt(runUnit(context, unit, goal,
                  standsAlone ? Replacements() : replacements));
  KILN_TRY(writeIr(settings.preOptIr, Stage::Linked));
  return writeIr(settings.postOptIr, Stage::Optimized);
}

BuiltUnit buildForLoading(const Context &context, const Unit &unit,
                          const Goal &goal, const Replacements &replacements) {
  Loading loading(context, unit, goal, replacements);
  loading.built.report = {.name = unit.module,
                          .target = unit.target.id(),
                          .vendor = unit.target.vendor()};
  llvm::Error error = loading.build();
  takeDiagnostics(inFile(unit.source.name, std::move(error)),
                  loading.built.diagnostics);
  return std::move(loading.built);
}

} // namespace kiln
