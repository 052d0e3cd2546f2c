#include "Patch/Patcher.h"

#include "Binary/Amd/CodeObject.h"
#include "Binary/Detect.h"
#include "Binary/Nvidia/Ptx.h"
#include "Binary/Nvidia/PtxKernels.h"
#include "Binary/SignatureChanges.h"
#include "Compile/Checking.h"
#include "Compile/UnitBuilder.h"
#include "JobRunner/Jobs.h"
#include "Support/Demangle.h"
#include "Support/Text.h"
#include "UserFiles/Inputs.h"

#include "llvm/ADT/StringSet.h"

namespace kiln {

std::vector<std::string> Edit::kernelNames() const {
  std::vector<std::string> names;
  names.reserve(kernels.size());
  for (const KernelSignature &kernel : kernels)
    names.push_back(kernel.name);
  return names;
}

llvm::Expected<Artifact> buildBinary(const Context &context,
                                     const SourceFile &source,
                                     const Target &target, Result &result,
                                     CubinLinkage linkage) {
  KILN_ASSIGN(auto links, readLinks(context.options.list(Option::Link)));
  Unit unit{moduleNameOf(source.name), target,         source,
            context.options,           source.content, std::move(links)};
  unit.options.clear(Option::Dump);
  askForLinkage(linkage, unit.options);
  BuiltUnit built = buildUnit(context, unit, {}, {});
  KILN_TRY(result.addAllButErrors(std::move(built.diagnostics)));
  addFindings(built.findings, source.name, strictnessOf(context.options),
              result);
  KILN_TRY(result.check());
  return built.products.back().artifact;
}

llvm::Expected<std::vector<KernelSignature>>
signaturesIn(const Artifact &code) {
  if (code.format == Format::Ptx)
    return ptxSignatures(code.bytes.str());
  KILN_ASSIGN(Image image, readImage(code));
  return signaturesOf(image);
}

/// How well the code of `edit` suits `image`: 0 is not at all.
static unsigned rankTarget(const Edit &edit, const FoundImage &image) {
  if (!image.target || image.target->vendor() != edit.target.vendor())
    return 0;
  const Target &own = edit.target;
  const Target &wanted = *image.target;
  if (own.amd) {
    bool runsThere = own.amd == wanted.amd &&
                     (!own.xnack || own.xnack == wanted.xnack) &&
                     (!own.sramEcc || own.sramEcc == wanted.sramEcc);
    return image.format == Format::CodeObject ? runsThere + (own == wanted) : 0;
  }
  if (image.format == Format::Ptx)
    return edit.code.format == Format::Ptx && own == wanted ? 4 : 0;
  if (image.format != Format::Cubin ||
      !canBuildAs(edit.code.format, own, wanted))
    return 0;
  return 1 + (own.nvidia == wanted.nvidia) + (own == wanted);
}

static llvm::Expected<std::vector<FoundImage>>
imagesForTarget(const Context &context, const OpenedBinary &binary,
                const Edit &edit) {
  KILN_ASSIGN(std::vector<FoundImage> selected,
              selectByTarget(context, binary));
  std::map<size_t, const FoundImage *> byNumber;
  std::set<std::string> targets;
  for (const FoundImage &image : selected) {
    byNumber[image.number] = &image;
    targets.insert(printable(image.targetId));
    if (const FoundImage *ptx = ptxFor(binary, image);
        ptx && !context.options.has(Option::Image))
      byNumber[ptx->number] = ptx;
  }
  std::vector<FoundImage> suitable;
  for (const auto &[number, image] : byNumber)
    if (rankTarget(edit, *image))
      suitable.push_back(*image);
  if (suitable.empty())
    return failIn(edit.source.name,
                  "this is {0} for {1}, and {2} has no image that it could "
                  "replace; {3} for {4}",
                  infoOf(edit.source.content.format).description,
                  edit.target.id(), binary.name,
                  selected.size() < binary.images.size() ? "the chosen ones are"
                                                         : "its images are",
                  listWith("and", std::vector(targets.begin(), targets.end())));
  return suitable;
}

static llvm::Error
explainMissingKernels(const OpenedBinary &binary, const Edit &edit,
                      llvm::ArrayRef<std::vector<std::string>> names) {
  llvm::StringSet<> known;
  for (const std::vector<std::string> &ofImage : names)
    known.insert_range(ofImage);
  for (const KernelSignature &kernel : edit.kernels)
    if (!known.contains(kernel.name))
      return failIn(edit.source.name,
                    "no {0} image of {1} has the kernel '{2}' ({3}); a kernel "
                    "has to keep its name and its arguments",
                    edit.target.id(), binary.name, printable(kernel.name),
                    printable(demangled(kernel.name)));
  return failIn(edit.source.name,
                "its kernels are in different images of {0}; choose those of "
                "one with --kernel",
                binary.name);
}

llvm::Expected<FoundImage> findImageFor(const Context &context,
                                        const OpenedBinary &binary,
                                        const Edit &edit) {
  KILN_ASSIGN(std::vector<FoundImage> images,
              imagesForTarget(context, binary, edit));
  std::vector<std::vector<std::string>> names(images.size());
  std::vector<std::string> problems(images.size());
  KILN_TRY(forEachImage(context, images, [&](size_t index, auto image) {
    problems[index] =
        llvm::toString(image ? kernelNamesOf(*image).moveInto(names[index])
                             : image.takeError());
  }));
  llvm::StringSet<> edited;
  edited.insert_range(edit.kernelNames());
  std::vector<FoundImage> best;
  for (auto [image, own, problem] : llvm::zip(images, names, problems)) {
    // It might be the one that is meant.
    if (!problem.empty())
      return failIn(binary.name, "cannot read {0}: {1}{2}", image.describe(),
                    problem,
                    images.size() > 1 ? "; choose another with --image" : "");
    size_t shared =
        llvm::count_if(own, [&](auto &name) { return edited.contains(name); });
    if (shared == 0 || (shared < edited.size() && shared < own.size()))
      continue;
    if (!best.empty() && rankTarget(edit, image) > rankTarget(edit, best[0]))
      best.clear();
    if (best.empty() || rankTarget(edit, image) == rankTarget(edit, best[0]))
      best.push_back(image);
  }
  if (best.empty())
    return explainMissingKernels(binary, edit, names);
  if (best.size() > 1)
    return askForChoice(binary, best);
  return best[0];
}

/// The first variable of `old` that `edited` lacks; empty if there is none. The
/// host looks them up by name, and copies as many bytes as they had.
static llvm::Expected<std::string> findLostVariable(const Elf &old,
                                                    const Elf &edited) {
  // What a relocatable cubin has in place of STT_OBJECT.
  constexpr unsigned cudaObject = 13;
  bool isCubin = old.file.getHeader().e_machine == llvm::ELF::EM_CUDA;
  std::string lost;
  for (const auto &[name, entry] : old.symbols) {
    bool isVariable = entry->getType() == llvm::ELF::STT_OBJECT ||
                      (isCubin && entry->getType() == cudaObject);
    // A cubin's weak ones are the compiler's own, and come and go.
    if (isCubin && entry->getBinding() != llvm::ELF::STB_GLOBAL)
      continue;
    if (!isVariable || entry->isUndefined() ||
        entry->getBinding() == llvm::ELF::STB_LOCAL || name.ends_with(".kd") ||
        name.starts_with("__hip_cuid_"))
      continue;
    const Elf::Symbol *now = edited.findSymbol(name);
    // CUDA's driver finds local symbols too.
    if (!now || now->entry->isUndefined() ||
        (now->entry->getBinding() == llvm::ELF::STB_LOCAL && !isCubin))
      lost = lost.empty() ? name.str() : lost;
    else if (now->entry->st_size != entry->st_size)
      return fail("the variable '{0}' had {1} bytes and now has {2}, but the "
                  "host knows its size",
                  printable(name), static_cast<uint64_t>(entry->st_size),
                  static_cast<uint64_t>(now->entry->st_size));
  }
  return lost;
}

static llvm::Expected<Artifact> applyAmdEdit(const Context &context,
                                             const Artifact &image,
                                             const Edit &edit, bool isWhole,
                                             Result &result) {
  KILN_ASSIGN(Elf old, Elf::read(image.bytes.str()));
  KILN_ASSIGN(Elf edited, Elf::read(edit.code.bytes.str()));
  KILN_ASSIGN(std::string lost, findLostVariable(old, edited));
  unsigned before = codeObjectVersion(old);
  unsigned after = codeObjectVersion(edited);
  if (isWhole && lost.empty()) {
    if (after > before)
      result.warn(text("the code object version rises from {0} to {1}, which "
                       "the runtime that the file was built for may not load",
                       before, after),
                  edit.source.name);
    if (old.findSection(".debug_info") && !edited.findSection(".debug_info"))
      result.warn("the image loses its debug information", edit.source.name);
    return edit.code;
  }
  if (after != before)
    return fail("it has code object version {0}, but the rest of the image has "
                "{1}; compile it with --code-object-version {1}",
                after, before);
  std::vector<Diagnostic> warnings;
  KILN_ASSIGN(Target target, codeObjectTarget(old));
  KILN_ASSIGN(
      JobResult merged,
      runQuietJob(context,
                  {DisassembleTask{edit.kernelNames(), edit.code}, image},
                  warnings));
  KILN_ASSIGN(JobResult built,
              runQuietJob(context,
                          {CompileTask{.target = target.id(),
                                       .first = Stage::Asm,
                                       .wanted = {Stage::Binary}},
                           {Format::AmdAssembly, merged.as<Blob>()}},
                          warnings));
  for (Diagnostic &warning : warnings)
    result.warn(std::move(warning.message), edit.source.name);
  return *built.as<Compiled>().product(Stage::Binary);
}

llvm::Error checkCubinReplacement(const Artifact &original,
                                  const Artifact &replacement) {
  KILN_ASSIGN(Elf old, Elf::read(original.bytes.str()));
  KILN_ASSIGN(Elf edited, Elf::read(replacement.bytes.str()));
  KILN_TRY(checkSameLinkage(old, edited));
  KILN_ASSIGN(auto before, signaturesIn(original));
  KILN_ASSIGN(auto after, signaturesIn(replacement));
  KILN_TRY(checkKeepsKernels(before, after));
  KILN_ASSIGN(std::string lost, findLostVariable(old, edited));
  if (!lost.empty())
    return fail("the replacement lacks the variable '{0}', which the cubin "
                "exports",
                printable(lost));
  return llvm::Error::success();
}

llvm::Expected<Artifact> applyEdit(const Context &context,
                                   const Artifact &image, const Edit &edit,
                                   Result &result) {
  KILN_ASSIGN(std::vector<KernelSignature> old, signaturesIn(image));
  llvm::StringSet<> edited(llvm::from_range, edit.kernelNames());
  size_t untouched = std::erase_if(old, [&](const KernelSignature &kernel) {
    return !edited.contains(kernel.name);
  });
  bool isWhole = !edit.leavesOutKernels && untouched == 0;
  if (image.format == Format::Cubin) {
    if (!isWhole)
      return fail("it has only some kernels of a cubin, and a cubin can be "
                  "replaced only as a whole");
    KILN_TRY(checkCubinReplacement(image, edit.code));
    return edit.code;
  }
  KILN_TRY(checkKeepsKernels(old, edit.kernels));
  if (image.format == Format::CodeObject)
    return applyAmdEdit(context, image, edit, isWhole, result);
  if (isWhole)
    return edit.code;
  KILN_ASSIGN(std::string merged,
              replacePtxKernels(image.bytes.str(), edit.code.bytes.str(),
                                edit.kernelNames()));
  return Artifact{Format::Ptx, Blob(std::move(merged))};
}

} // namespace kiln
