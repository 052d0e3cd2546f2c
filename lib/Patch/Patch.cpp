#include "Patch/Patch.h"

#include "Binary/Detect.h"
#include "Inspect/ImageText.h"
#include "Patch/Patcher.h"
#include "Support/Text.h"
#include "UserFiles/Inputs.h"
#include "UserFiles/Outputs.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Support/Path.h"

namespace kiln {
namespace {

struct PatchedImage {
  FoundImage found;
  Artifact original;
  Artifact current;
  CubinLinkage linkage;
  /// The file that each replaced kernel came from.
  std::map<std::string, std::string> sources;
};

class Patch {
public:
  Patch(const Context &context, const OpenedBinary &binary, Result &result)
      : context(context), binary(binary), result(result) {}

  llvm::Error add(const Input &input);
  llvm::Error updateCubins();
  llvm::Expected<Blob> finish();

private:
  llvm::Expected<Target> targetOf(const SourceFile &source) const;
  llvm::Expected<Edit> readEdit(const Input &input);
  llvm::Expected<PatchedImage *> open(const FoundImage &image);
  llvm::Expected<Artifact> compilePtx(const PatchedImage &ptx,
                                      const PatchedImage &like);
  llvm::Error updateCubinsOf(const PatchedImage &ptx);

  const Context &context;
  const OpenedBinary &binary;
  Result &result;
  /// By number.
  std::map<size_t, PatchedImage> images;
  /// The edited files, by name.
  std::map<std::string, SourceFile> files;
};

} // namespace

llvm::Expected<Target> Patch::targetOf(const SourceFile &source) const {
  KILN_ASSIGN(std::optional<Target> declared, declaredTarget(source.content));
  if (declared)
    return *declared;
  KILN_ASSIGN(std::vector<FoundImage> selected,
              selectByTarget(context, binary));
  if (!selected[0].target ||
      llvm::any_of(selected, [&](const FoundImage &image) {
        return image.target != selected[0].target;
      }))
    return fail("it names no target; choose one with -t or --image");
  if (selected[0].target->vendor() != infoOf(source.content.format).vendor)
    return fail("this is {0}, but the code to patch is for {1}",
                infoOf(source.content.format).description,
                selected[0].targetId);
  return *selected[0].target;
}

llvm::Expected<Edit> Patch::readEdit(const Input &input) {
  Edit edit;
  KILN_ASSIGN(edit.source,
              readInput(input, context.options.text(Option::Language)));
  edit.code = edit.source.content;
  const FormatInfo &format = infoOf(edit.code.format);
  if (edit.code.bytes.str().starts_with(sassHeading))
    return fail("SASS is read-only; patch with PTX or a cubin");
  if (!format.vendor || format.stage < Stage::Asm)
    return fail("patch takes AMD assembly, a code object, PTX or a cubin, but "
                "this is {0}",
                format.description);
  KILN_ASSIGN(edit.target, targetOf(edit.source));
  if (edit.target.amd && (edit.code.format != Format::CodeObject ||
                          context.options.flag(Option::Check))) {
    KILN_ASSIGN(edit.code,
                buildBinary(context, edit.source, edit.target, result));
  }
  KILN_ASSIGN(edit.kernels, signaturesIn(edit.code));
  if (edit.kernels.empty())
    return fail("it has no kernel to put in");
  KILN_ASSIGN(KernelFilter filter, KernelFilter::from(context.options));
  edit.leavesOutKernels =
      std::erase_if(edit.kernels, [&](const KernelSignature &kernel) {
        return !filter.matches(kernel.name);
      });
  if (edit.kernels.empty())
    return filter.noMatch(input.name);
  return edit;
}

llvm::Expected<PatchedImage *> Patch::open(const FoundImage &image) {
  if (!images.contains(image.number)) {
    KILN_ASSIGN(Artifact code, image.load());
    KILN_ASSIGN(CubinLinkage linkage, linkageOf(image, code));
    if (linkage != CubinLinkage::Linked)
      KILN_TRY(checkNotYetLinked(context, binary, image, code));
    images[image.number] = {image, code, code, linkage};
  }
  return &images[image.number];
}

llvm::Error Patch::add(const Input &input) {
  KILN_ASSIGN(Edit edit, readEdit(input));
  files[input.name] = edit.source;
  KILN_ASSIGN(FoundImage found, findImageFor(context, binary, edit));
  KILN_ASSIGN(PatchedImage * image, open(found));
  for (const KernelSignature &kernel : edit.kernels)
    if (auto [entry, isNew] =
            image->sources.try_emplace(kernel.name, input.name);
        !isNew)
      return fail("the kernel '{0}' is replaced by {1} too",
                  printable(kernel.name), entry->second);
  if (const FoundImage *ptx = ptxFor(binary, found))
    result.add({Severity::Note,
                text("the PTX for {0} beside this cubin is not changed, and "
                     "GPUs without a cubin run that",
                     ptx->targetId),
                input.name});
  if (found.format == Format::Cubin && edit.code.format == Format::Ptx) {
    KILN_ASSIGN(edit.code, buildBinary(context, edit.source, *found.target,
                                       result, image->linkage));
  }
  llvm::Expected<Artifact> patched =
      applyEdit(context, image->current, edit, result);
  if (patched) {
    image->current = *patched;
    return llvm::Error::success();
  }
  std::vector<Diagnostic> problems;
  takeDiagnostics(inFile(input.name, patched.takeError()), problems);
  for (Diagnostic &problem : problems)
    attribute(problem, edit.source);
  return result.addAllButErrors(std::move(problems));
}

/// For the target and with the linkage of `like`.
llvm::Expected<Artifact> Patch::compilePtx(const PatchedImage &ptx,
                                           const PatchedImage &like) {
  auto build = [&](const SourceFile &source) {
    return buildBinary(context, source, *like.found.target, result,
                       like.linkage);
  };
  const SourceFile &file = files[ptx.sources.begin()->second];
  if (file.content.bytes.str() == ptx.current.bytes.str())
    return build(file);
  // The user's own file gives errors their lines, if it has them too.
  llvm::Expected<Artifact> cubin =
      build({text("{0}, joined with {1}", file.name, ptx.found.describe()),
             ptx.current});
  if (!cubin)
    if (llvm::Error own = build(file).takeError()) {
      llvm::consumeError(cubin.takeError());
      return own;
    }
  return cubin;
}

/// The driver prefers a cubin, which would hide an edit of its PTX.
llvm::Error Patch::updateCubinsOf(const PatchedImage &ptx) {
  bool isChecked = false;
  for (const FoundImage &image : binary.images) {
    const FoundImage *source = ptxFor(binary, image);
    if (!source || source->number != ptx.found.number ||
        images.contains(image.number))
      continue;
    KILN_ASSIGN(PatchedImage * cubin, open(image));
    KILN_ASSIGN(cubin->current, compilePtx(ptx, *cubin));
    KILN_ASSIGN(auto before, signaturesIn(cubin->original));
    KILN_TRY(inFile(ptx.sources.begin()->second,
                    checkCubinReplacement(cubin->original, cubin->current)));
    if (before.size() > ptx.sources.size())
      result.warn(
          text("the cubin for {0} is compiled anew as a whole, so the "
               "machine code of its {1} may change too",
               image.targetId,
               countOf(before.size() - ptx.sources.size(), "other kernel")),
          ptx.sources.begin()->second);
    cubin->sources = ptx.sources;
    isChecked = true;
  }
  if (isChecked)
    return llvm::Error::success();
  // A mistake would otherwise show only when a GPU loads it. There may be no
  // ptxas, or none that takes this PTX, which the original tells.
  llvm::Error problem = compilePtx(ptx, ptx).takeError();
  Result ignored;
  if (!problem ||
      !llvm::errorToBool(buildBinary(context, {binary.name, ptx.original},
                                     *ptx.found.target, ignored, ptx.linkage)
                             .takeError()))
    return problem;
  result.warn("the PTX could not be checked: " +
                  llvm::toString(std::move(problem)),
              ptx.sources.begin()->second);
  return llvm::Error::success();
}

llvm::Error Patch::updateCubins() {
  for (const auto &[number, image] : std::map(images))
    if (image.current.format == Format::Ptx &&
        image.current.bytes.str() != image.original.bytes.str())
      KILN_TRY(updateCubinsOf(image));
  return llvm::Error::success();
}

llvm::Expected<Blob> Patch::finish() {
  std::vector<NewImage> replacements;
  for (const auto &[number, image] : images) {
    const std::optional<Target> &target = image.found.target;
    ModuleReport module{.name = moduleNameOf(binary.name, &*target),
                        .target = image.found.targetId,
                        .vendor = target->vendor(),
                        .format = image.current.format};
    if (image.current.format == Format::Ptx) {
      for (const auto &[name, source] : image.sources)
        module.kernels.push_back({name});
    } else {
      KILN_ASSIGN(Image read, readImage(image.current));
      module.kernels = reportKernels(read, context.options);
      std::erase_if(module.kernels, [&](const KernelReport &kernel) {
        return !image.sources.contains(kernel.name);
      });
    }
    result.report.modules.push_back(std::move(module));
    if (image.current.bytes.str() != image.original.bytes.str())
      replacements.push_back({image.found, image.current.bytes});
  }
  if (llvm::any_of(replacements, [&](const NewImage &one) {
        return images[one.old.number].linkage != CubinLinkage::Linked;
      }))
    result.add({Severity::Note,
                "this code is relocatable, so the change reaches a program "
                "only through a new device link",
                binary.name});
  return replaceImages(binary.bytes, replacements);
}

llvm::Error patch(const Context &context, Result &result) {
  const Request &request = context.request;
  std::vector<Input> edits(request.inputs.begin() + 1, request.inputs.end());
  for (const std::string &path : context.options.list(Option::With))
    edits.push_back({path});
  if (edits.empty())
    return wrongUsage("patch needs the edited code: --with FILE");
  if (request.writeByDefault && !context.options.has(Option::Output))
    return wrongUsage("patch never changes its input; name the copy with -o");
  KILN_ASSIGN(OpenedBinary binary, openBinary(request.inputs[0]));
  for (const Diagnostic &problem : binary.problems)
    result.warn(problem.message, problem.file);

  Patch patch(context, binary, result);
  for (const Input &edit : edits)
    KILN_TRY(inFile(edit.name, patch.add(edit)));
  KILN_TRY(patch.updateCubins());
  OutputFile file{.stem = safeFileName(llvm::sys::path::filename(binary.name))};
  KILN_TRY(inFile(binary.name, patch.finish().moveInto(file.bytes)));
  llvm::append_range(file.modules, llvm::seq(result.report.modules.size()));
  if (!request.inputs[0].bytes)
    file.modeFrom = binary.name;
  result.artifacts.push_back({"patched", file.bytes});
  return writeOutputs(context, file, result);
}

} // namespace kiln
