#include "Inspect/Listing.h"

#include "Binary/Amd/CodeObject.h"
#include "Binary/Detect.h"
#include "Binary/Image.h"
#include "Binary/Nvidia/Ptx.h"
#include "Compile/Plan.h"
#include "Compile/UnitBuilder.h"
#include "Support/Text.h"
#include "UserFiles/Inputs.h"

#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/Path.h"

using llvm::StringRef;

namespace kiln {

/// Unlike `Result::add`, this does not search for a repetition, of which a
/// damaged library could make very many.
static void addAll(llvm::ArrayRef<Diagnostic> diagnostics, Result &result) {
  for (const Diagnostic &diagnostic : diagnostics)
    if (diagnostic.severity == Severity::Error)
      result.fail(fail(diagnostic));
    else
      result.report.diagnostics.push_back(diagnostic);
}

llvm::Expected<Listing> openListing(const Context &context, const Input &input,
                                    Result &result) {
  if (context.request.options.has(Option::CodeObjectVersion) &&
      !context.options.has(Option::Target))
    return wrongUsage(
        "--code-object-version describes a runtime, and needs its chip as -t");
  KILN_ASSIGN(OpenedBinary binary, openBinary(input));
  addAll(binary.problems, result);
  KILN_ASSIGN(std::vector<FoundImage> images, selectByTarget(context, binary));
  return Listing{input.name, std::move(images), binary.bytes.size(),
                 binary.images.size() > 1};
}

/// Comments such as "Kernel info" may be missing, or outdated by an edit, so
/// the figures come from an object.
static llvm::Expected<Listing> assemble(const Context &outer,
                                        const Input &input, Result &result) {
  Context context = outer;
  for (Option option : {Option::Dump, Option::Replace, Option::Language,
                        Option::Output, Option::Link, Option::Split})
    context.options.clear(option);
  context.options.set(Option::Emit, "object");
  KILN_ASSIGN(std::vector<Target> targets,
              parseTargets(context.options.list(Option::Target)));
  KILN_ASSIGN(Replacements none, Replacements::read(context.options));
  Plan plan =
      planInput(context, chooseEmitKind(context.options), input, targets);
  addAll(plan.diagnostics, result);
  Listing listing{.file = input.name, .isAssembled = true};
  for (const Unit &unit : plan.units) {
    BuiltUnit built = buildUnit(
        context, unit, {.stage = Stage::Object, .checks = Goal::Nothing}, none);
    addAll(built.diagnostics, result);
    if (!built.failed())
      listing.images.push_back({.targetId = unit.target.id(),
                                .target = unit.target,
                                .format = Format::AmdObject,
                                .bytes = built.products.back().artifact.bytes});
  }
  return listing;
}

llvm::Expected<Listing> openOrAssemble(const Context &context,
                                       const Input &input, Result &result) {
  // A pipe can be read only once.
  KILN_ASSIGN(Blob bytes, bytesOf(input));
  Input read{input.name, bytes};
  if (detect(bytes, input.name).format == Format::AmdAssembly)
    return assemble(context, read, result);
  return openListing(context, read, result);
}

static std::string moduleName(const Listing &listing, const FoundImage &image) {
  // "libfoo.so.1.2" has no single extension.
  StringRef file = llvm::sys::path::filename(listing.file);
  if (size_t at = file.find(".so."); at != StringRef::npos)
    file = file.take_front(at + 3);
  std::string name =
      moduleNameOf(file, image.target ? &*image.target : nullptr);
  return listing.isNumbered ? text("{0}-{1}", name, image.number) : name;
}

static ImageOrigin originOf(const Listing &listing, const FoundImage &image) {
  ImageOrigin origin{.file = listing.file,
                     .number = image.number,
                     .offset = image.fileOffset,
                     .bytes = image.size};
  if (image.compression() != Compression::None)
    origin.compression = compressionName(image.compression());
  for (const Place &place : image.chain())
    origin.containers.push_back({containerKey(place.container->kind).str(),
                                 place.entry().id,
                                 place.container->fileOffset});
  return origin;
}

/// What is known without loading the image.
static ModuleReport outlineOf(const Listing &listing, const FoundImage &image) {
  return {.name = moduleName(listing, image),
          .target = validUtf8(image.targetId),
          .vendor =
              image.targetId.starts_with("sm_") ? Vendor::Nvidia : Vendor::Amd,
          .format = image.format,
          .origin = originOf(listing, image)};
}

static llvm::Error readKernels(const Options &options, const FoundImage &found,
                               const Artifact &image, ModuleReport &module,
                               std::vector<Diagnostic> &diagnostics) {
  if (image.format == Format::Ptx) {
    for (KernelSignature &kernel : ptxSignatures(image.bytes.str()))
      module.kernels.push_back({std::move(kernel.name)});
    return llvm::Error::success();
  }
  if (infoOf(image.format).stage < Stage::Object) {
    // Bitcode and NVIDIA's link-time IR have no figures yet.
    bool isIr = isLlvm(image.format) || found.format == Format::Unknown;
    return isIr || image.bytes.empty()
               ? llvm::Error::success()
               : fail("it should be {0}, but does not start as one does",
                      infoOf(found.format).description);
  }
  KILN_ASSIGN(Image read, readImage(image, Detail::Figures));
  module.kernels = reportKernels(read, options);
  module.vendor = read.target.vendor();
  if (!found.target || !canBuildAs(image.format, read.target, *found.target)) {
    if (!found.targetId.empty())
      diagnostics.push_back(
          {Severity::Warning,
           text("{0} holds code for {1}", found.describe(), read.target.id())});
    module.target = read.target.id();
  }
  return llvm::Error::success();
}

static void noteFormat(const Artifact &image, ModuleReport &module) {
  module.format = image.format;
  module.origin->bytes = image.bytes.size();
  if (image.format == Format::CodeObject || image.format == Format::AmdObject)
    module.origin->codeObjectVersion = codeObjectVersion(image.bytes.str());
}

llvm::Expected<std::vector<ModuleReport>>
describeImages(const Context &context, const Listing &listing,
               const KernelFilter &filter, Result &result,
               ImageVisitor visitor) {
  std::vector<ModuleReport> modules(listing.images.size());
  std::vector<std::vector<Diagnostic>> diagnostics(modules.size());
  std::atomic<uint64_t> kernels = 0;
  uint64_t mostKernels = limits::kernels(listing.fileSize);
  auto describe = [&](size_t index, llvm::Expected<Artifact> image) {
    if (kernels > mostKernels)
      return llvm::consumeError(image.takeError());
    const FoundImage &found = listing.images[index];
    ModuleReport &module = modules[index];
    module = outlineOf(listing, found);
    std::string &error = module.origin->error;
    if (!image) {
      error = llvm::toString(image.takeError());
    } else {
      noteFormat(*image, module);
      error = llvm::toString(readKernels(context.options, found, *image, module,
                                         diagnostics[index]));
      kernels += module.kernels.size();
      llvm::erase_if(module.kernels, [&](const KernelReport &kernel) {
        return !filter.matches(kernel.name);
      });
      if (visitor)
        takeDiagnostics(visitor(index, *image, module), diagnostics[index]);
    }
    if (!error.empty())
      diagnostics[index].push_back(
          {.message =
               found.place.container || found.offset
                   ? text("cannot read {0}: {1}", found.describe(), error)
                   : error});
    if (listing.isAssembled) {
      module.format = Format::AmdAssembly;
      module.origin.reset();
    }
  };
  KILN_TRY(forEachImage(context, listing.images, describe));
  if (kernels > mostKernels)
    return fail("there are more than {0} kernels, which is the limit for a "
                "file of {1}",
                mostKernels, humanSize(listing.fileSize));
  for (std::vector<Diagnostic> &ofImage : diagnostics) {
    for (Diagnostic &diagnostic : ofImage)
      if (diagnostic.file.empty())
        diagnostic.file = listing.file;
    addAll(ofImage, result);
  }
  for (const FoundImage &image : listing.unread)
    modules.emplace_back(outlineOf(listing, image)).origin->isUnread = true;
  return modules;
}

void addModules(std::vector<ModuleReport> modules, const KernelFilter &filter,
                Result &result) {
  for (ModuleReport &module : modules)
    if (filter.matchesAll() || !module.kernels.empty() ||
        (module.origin && !module.origin->error.empty()))
      result.report.modules.push_back(std::move(module));
}

llvm::Error checkSomeMatch(const Context &context, const KernelFilter &filter,
                           const Result &result) {
  if (result.status != Status::Success || !result.report.modules.empty() ||
      filter.matchesAll())
    return llvm::Error::success();
  const std::vector<Input> &inputs = context.request.inputs;
  return filter.noMatch(inputs.size() == 1 ? inputs[0].name : "");
}

} // namespace kiln
