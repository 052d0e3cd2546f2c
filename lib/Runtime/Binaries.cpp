#include "Runtime/Binaries.h"

#include "Binary/Detect.h"
#include "Runtime/JitVariables.h"
#include "Support/Text.h"
#include "UserFiles/Inputs.h"

using llvm::StringRef;

namespace kiln {
namespace {

/// One image, or an input that is yet to be compiled.
struct Candidate {
  Input input;
  Artifact code;
  bool isOpenMp = false;
};

class Loader {
public:
  Loader(const Device &device, const LoadRequest &request)
      : device(device), request(request) {}
  llvm::Expected<Binaries> run();

private:
  llvm::Expected<std::vector<Candidate>> chooseCandidates();
  llvm::Expected<std::vector<Candidate>> chooseImages(const SourceFile &file);
  llvm::Error take(llvm::ArrayRef<Candidate> group, bool hasOthers);
  llvm::Error takeAsItIs(const Candidate &candidate);
  llvm::Error compile(const Request &compilation);

  const Device &device;
  const LoadRequest &request;
  std::shared_ptr<const std::atomic<bool>> cancelled = device.cancellation();
  Binaries found;
};

} // namespace

static bool isFinished(Format format) {
  return format == Format::CodeObject || format == Format::Cubin;
}

/// Whether its images are to be looked for, rather than compiled from it.
static bool holdsImages(const Artifact &file) {
  if (isMlir(file.format))
    return file.bytes.str().contains("#gpu.object") &&
           !file.bytes.str().contains("gpu.module");
  return isFinished(file.format) || file.format == Format::Unknown ||
         file.format == Format::OffloadBinary ||
         file.format == Format::HostBinary;
}

llvm::Expected<std::vector<Candidate>>
Loader::chooseImages(const SourceFile &file) {
  KILN_ASSIGN(FoundImages all, findImages(file.content.bytes, file.name));
  // The damaged part may be the one that the device should have had.
  if (!all.problems.empty())
    return fail(all.problems[0]);
  if (all.images.empty())
    return fail("this is {0}, with no device code",
                infoOf(file.content.format).description);
  unsigned version = device.backend->codeObjectVersion;
  std::vector<size_t> fitting =
      fittingImages(all.images, device.target(), version);
  if (fitting.empty())
    return fail("{0}", explainNoFit(all.images, device.target(), version));
  // Finished code goes first, and xnack is off unless a device asks for it.
  llvm::stable_sort(fitting, [&](size_t left, size_t right) {
    auto rank = [](const FoundImage &image) {
      return std::pair(!isFinished(image.format),
                       image.target && image.target->xnack == true);
    };
    return rank(all.images[left]) < rank(all.images[right]);
  });

  std::vector<Candidate> chosen;
  std::vector<const FoundImage *> taken;
  for (size_t index : fitting) {
    const FoundImage &image = all.images[index];
    if (llvm::any_of(taken, [&](const FoundImage *earlier) {
          return areAlternatives(*earlier, image);
        }))
      continue;
    taken.push_back(&image);
    if (isAmdSpirv(image))
      return fail("only {0} fits {1}, and kiln does not compile SPIR-V",
                  image.describe(), device.target().id());
    KILN_ASSIGN(Artifact code, image.load());
    if (std::string reason = whyUnfitVersion(code, version); !reason.empty())
      return fail("{0} does not fit {1}: {2}", image.describe(), device.name,
                  reason);
    const Container *container = image.place.container.get();
    bool isNamed = container && container->kind == ContainerKind::GpuBinary;
    chosen.push_back(
        {{isNamed ? image.place.entry().id : file.name, code.bytes},
         code,
         container && image.place.entry().isOpenMp});
  }
  return chosen;
}

llvm::Expected<std::vector<Candidate>> Loader::chooseCandidates() {
  // A device may read a module's bytes long after a file has changed, so only
  // what is too large to copy is mapped.
  constexpr uint64_t largestCopy = 16 << 20;
  const Input &input = request.input;
  std::optional<FileStamp> stamp =
      input.bytes ? std::nullopt : stampOf(input.name);
  KILN_ASSIGN(SourceFile file,
              readInput(input, request.options.text(Option::Language),
                        /*map=*/stamp && stamp->size > largestCopy));
  if (holdsImages(file.content))
    return chooseImages(file);
  // A source file's includes are found beside it, but a pipe is now empty.
  return std::vector<Candidate>{
      {stamp ? input : Input{file.name, file.content.bytes}, file.content}};
}

llvm::Error Loader::takeAsItIs(const Candidate &candidate) {
  KILN_ASSIGN(Image image, readImage(candidate.code));
  std::string stem = moduleNameOf(candidate.input.name, &image.target);
  std::string name = stem;
  for (unsigned copy = 2; llvm::any_of(
           found.report.modules,
           [&](const ModuleReport &other) { return other.name == name; });
       ++copy)
    name = text("{0}.{1}", stem, copy);
  found.report.modules.push_back(
      {.name = name,
       .target = image.target.id(),
       .vendor = image.target.vendor(),
       .format = candidate.code.format,
       .kernels = reportKernels(image, request.options)});
  found.binaries.push_back({candidate.code.bytes, std::move(image)});
  return llvm::Error::success();
}

llvm::Error Loader::compile(const Request &compilation) {
  Result result = device.session->run(compilation);
  if (result.status != Status::Success) {
    llvm::Error all = llvm::Error::success();
    for (Diagnostic &diagnostic : result.report.diagnostics)
      all = llvm::joinErrors(std::move(all),
                             fail(std::move(diagnostic), result.status));
    return all;
  }
  IrSignatures types;
  for (const NamedArtifact &artifact : result.artifacts) {
    if (artifact.name.ends_with("/ir"))
      types = readIrSignatures(artifact.bytes.str());
    if (!artifact.name.ends_with("/binary"))
      continue;
    KILN_ASSIGN(Image image,
                readImage({stageFormat(Stage::Binary, device.target().vendor()),
                           artifact.bytes}));
    found.binaries.push_back(
        {artifact.bytes, std::move(image), std::exchange(types, {})});
  }
  llvm::append_range(found.report.diagnostics, result.report.diagnostics);
  llvm::append_range(found.report.modules, result.report.modules);
  llvm::append_range(found.report.findings, result.report.findings);
  found.settledReplacements.merge(result.settledReplacements);
  return llvm::Error::success();
}

static std::optional<Recipe> recipeFor(const ModuleReport &module,
                                       llvm::ArrayRef<Candidate> group,
                                       const Options &options) {
  if (!module.replaced.empty() && module.replaced.back().stage == Stage::Asm)
    return Recipe{{module.replaced.back().file}, Format::AmdAssembly, options};
  if (group.size() > 1 || isFinished(group[0].code.format))
    return std::nullopt;
  return Recipe{group[0].input, group[0].code.format, options};
}

/// All of `group` are built for one target, and under the same variables.
llvm::Error Loader::take(llvm::ArrayRef<Candidate> group, bool hasOthers) {
  KILN_ASSIGN(
      JitVariables variables,
      JitVariables::read(device.session->environment(), group[0].isOpenMp));
  KILN_ASSIGN(Options all, device.session->effectiveOptions(request.options));
  if (request.isReference) {
    variables.settings = {.isReference = true};
    for (Option option : optionsAboutOwnCode)
      all.clear(option);
  }
  auto allAre = [&](auto test) {
    return llvm::all_of(
        group, [&](const Candidate &one) { return test(one.code.format); });
  };
  if (allAre(isFinished) && !variables.settings.namesFiles() &&
      !all.has(Option::Dump) && !all.has(Option::Replace) &&
      !all.flag(Option::Check) &&
      request.options.only(ForWorker) == Options()) {
    for (const Candidate &candidate : group)
      KILN_TRY(takeAsItIs(candidate));
    return llvm::Error::success();
  }

  LoadSettings &settings = variables.settings;
  settings.device = device.target();
  settings.oneOfSeveralModules = hasOthers || request.scope == Scope::BatchLine;
  Request compilation{.action = "compile",
                      .options = request.options.only(ForCompile),
                      .scope = request.scope,
                      .cancelled = cancelled.get(),
                      .load = &settings,
                      .files = request.files};
  Options &options = compilation.options;
  settings.irOptions = variables.options;
  if (unsigned version = device.backend->codeObjectVersion;
      version < newestCodeObjectVersion && !all.has(Option::CodeObjectVersion))
    settings.irOptions.set(Option::CodeObjectVersion, std::to_string(version));
  settings.irOptions = options.over(settings.irOptions);
  // On other inputs, they would draw a warning that they have no effect.
  if (allAre([](Format format) { return infoOf(format).stage == Stage::Ir; }))
    options = settings.irOptions;
  options.set(Option::Target,
              targetForDevice(group[0].code, device.target()).id());
  options.set(Option::Emit, "binary");
  for (const Candidate &candidate : group)
    compilation.inputs.push_back(candidate.input);
  size_t first = found.binaries.size();
  KILN_TRY(compile(compilation));
  for (size_t index = first; index < found.binaries.size(); ++index)
    found.binaries[index].recipe =
        recipeFor(found.report.modules[index], group, options);
  return llvm::Error::success();
}

llvm::Expected<Binaries> Loader::run() {
  for (const OptionInfo &info : optionTable())
    if (request.options.has(info.id) &&
        (!(info.traits & ForRun) || info.group == "Launch" ||
         info.group == "Checks" || info.id == Option::Html))
      return wrongUsage("loading a module takes no option '{0}'", info.key);
  noteNamedFiles(request.input, request.options, request.files);
  KILN_ASSIGN(std::vector<Candidate> candidates, chooseCandidates());
  std::map<std::pair<std::string, bool>, std::vector<Candidate>> groups;
  for (Candidate &candidate : candidates)
    groups[{targetForDevice(candidate.code, device.target()).id(),
            candidate.isOpenMp}]
        .push_back(std::move(candidate));
  for (const auto &[key, group] : groups)
    KILN_TRY(take(group, /*hasOthers=*/groups.size() > 1));
  if (request.scope != Scope::BatchLine) {
    Result unused;
    reportUnusedVariables(device.session->environment(),
                          found.settledReplacements, unused);
    llvm::append_range(found.report.diagnostics, unused.report.diagnostics);
  }
  return std::move(found);
}

llvm::Expected<Binaries> binariesFor(const Device &device,
                                     const LoadRequest &request) {
  return Loader(device, request).run();
}

void reportUnusedVariables(const Environment &environment,
                           const std::set<std::string> &settled,
                           Result &result) {
  auto variables = llvm::expectedToOptional(
      JitVariables::read(environment, /*forOpenMp=*/false));
  if (!variables || !settled.empty())
    return;
  for (const std::string &path : {variables->settings.replacementModule,
                                  variables->settings.replacementObject})
    if (!path.empty())
      result.warn("this replacement is not used: it shares no kernel with any "
                  "module that was loaded",
                  path);
}

/// The targets that `input` is tied to.
static std::vector<Target> targetsOf(const Input &input) {
  std::vector<Target> targets;
  auto file = llvm::expectedToOptional(readInput(input, "", /*map=*/true));
  if (!file)
    return targets;
  if (!holdsImages(file->content)) {
    if (std::optional<Target> named = targetNamedBy(file->content))
      targets.push_back(*named);
  } else if (auto all = llvm::expectedToOptional(
                 findImages(file->content.bytes, input.name))) {
    for (const FoundImage &image : all->images)
      if (image.target)
        targets.push_back(*image.target);
  }
  return targets;
}

std::string emulatorFor(llvm::ArrayRef<Input> inputs) {
  std::vector<std::vector<Target>> built;
  llvm::transform(inputs, std::back_inserter(built), targetsOf);
  std::vector<StringRef> chips = {Device::defaultName.split(':').second,
                                  "gfx90a", "gfx1100", "gfx1030"};
  for (StringRef generation : {"gfx9", "gfx10", "gfx11", "gfx"})
    for (const AmdChip &chip : amdChips())
      if (chip.name.starts_with(generation) && !chip.isGeneric())
        chips.push_back(chip.name);
  auto served = [&](StringRef chip) {
    Target device{.amd = llvm::find_if(amdChips(), [&](const AmdChip &known) {
                    return known.name == chip;
                  })};
    return llvm::count_if(built, [&](llvm::ArrayRef<Target> targets) {
      return llvm::any_of(targets, [&](const Target &target) {
        return whyUnfit(target, Format::CodeObject, device).empty();
      });
    });
  };
  return ("emu:" + *std::ranges::max_element(chips, {}, served)).str();
}

} // namespace kiln
