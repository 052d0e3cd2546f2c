#include "Compile/Loading.h"

#include "Binary/Containers/Fit.h"
#include "Binary/Detect.h"
#include "Binary/Image.h"
#include "UserFiles/Inputs.h"

using llvm::StringRef;

namespace kiln {
namespace {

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
  BuiltUnit buildInterface(Unit plain) const;
  llvm::Expected<bool> buildAlone(const StageFile &chosen);
  void keepIr(StringRef pattern, Stage stage);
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
  for (const std::string &path : {module, object})
    context.files.noteRead(path, ReadAs::Replacement);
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

/// A binary with the kernels of `plain`, to compare a replacement with. IR is
/// often replaced because it does not compile, so its functions are emptied.
/// The product of the stage `ir` still has their bodies.
BuiltUnit Loading::buildInterface(Unit plain) const {
  if (plain.firstStage() != Stage::Ir)
    return buildUnit(
        context, plain,
        {.severalModules = goal.severalModules, .checks = Goal::Nothing}, {});
  plain.links.clear();
  plain.options.clear(Option::Passes);
  for (Option option :
       {Option::SkipOpt, Option::AllowUndefined, Option::NoDeviceLibs})
    plain.options.set(option);
  return buildUnit(context, plain,
                   {.alsoWanted = {Stage::Ir},
                    .emptiesFunctions = true,
                    .checks = Goal::Nothing},
                   {});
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
  Unit plain = unit;
  plain.options.clear(Option::Dump);
  plain.options.clear(Option::Split);
  BuiltUnit original = buildInterface(plain);
  if (original.failed()) {
    adopt(std::move(original));
    return true;
  }

  plain.source = chosen.file;
  plain.code = chosen.file.content;
  plain.target = targetForDevice(plain.code, settings.device);
  plain.options = settings.irOptions.only(ForWorker).over(plain.options);
  if (chosen.stage == Stage::Optimized)
    plain.options.set(Option::SkipOpt);
  KILN_ASSIGN(Image image, readImage(original.products.back().artifact));
  Goal replacing = goal;
  replacing.replaces = {signaturesOf(image),
                        chosen.loose && goal.severalModules};
  BuiltUnit edited = buildUnit(context, plain, replacing, {});
  if (edited.failed()) {
    adopt(std::move(edited));
    return true;
  }
  if (edited.isForAnotherModule)
    return false;
  if (unit.firstStage() == Stage::Ir)
    edited.products.insert(edited.products.begin(), original.products.front());
  edited.settledReplacements.push_back(chosen.file.name);
  noteReplacement(chosen, unit, edited);
  adopt(std::move(edited));
  return true;
}

void Loading::keepIr(StringRef pattern, Stage stage) {
  if (pattern.empty())
    return;
  std::string path = expand(pattern);
  const Artifact *ir = findProduct(built.products, stage);
  if (!ir && !built.failed())
    built.diagnostics.push_back(
        {Severity::Warning,
         text("not written, because no IR is compiled for {0}", unit.module),
         path});
  if (ir)
    built.irFiles.emplace_back(std::move(path), ir->bytes);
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
              replacements.choose({.dumpPath = unit.dumpPath,
                                   .target = unit.target,
                                   .first = Stage::Ir,
                                   .last = Stage::Binary,
                                   .takesLooseFiles = true,
                                   .oneOfSeveralTargets = false},
                                  context.files, hidden));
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
    adopt(buildUnit(context, unit, goal,
                    standsAlone ? Replacements() : replacements));
  keepIr(settings.preOptIr, Stage::Linked);
  keepIr(settings.postOptIr, Stage::Optimized);
  return llvm::Error::success();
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
