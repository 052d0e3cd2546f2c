#include "Launcher/Edits.h"

#include "Binary/Containers/Rebuild.h"
#include "Inspect/ImageText.h"
#include "Support/FileTransaction.h"

namespace kiln {

bool wantsEdits(const Options &options) {
  return options.has(Option::Dump) || options.has(Option::Replace) ||
         options.flag(Option::Check);
}

/// Nothing if the image has no replacement.
static llvm::Expected<std::optional<Blob>>
editImage(const Build &build, const Artifact &image, DeviceRecord &record) {
  bool isPtx = image.format == Format::Ptx;
  KILN_ASSIGN(ImageText assembly, imageAsText(build.context, image, {}));
  Request request{.action = "compile",
                  .inputs = {{record.name, assembly.text}},
                  .scope = Scope::BuildStep,
                  .dumpIdentity = image.bytes};
  request.options.set(Option::Language, isPtx ? "ptx" : "asm");
  // The build's own ptxas takes it from there, with the build's options.
  request.options.set(Option::Emit, isPtx ? "asm" : "binary");
  Result result = build.session.run(request);
  bool isReplaced = llvm::any_of(result.report.modules, [](const auto &module) {
    return !module.replaced.empty();
  });
  // Nobody asked what kiln thinks of the compiler's own code.
  for (Diagnostic &diagnostic : result.report.diagnostics)
    if (diagnostic.file != record.name || result.status != Status::Success)
      record.diagnostics.push_back(std::move(diagnostic));
  llvm::append_range(record.settledReplacements, result.settledReplacements);
  record.status = result.status;
  KILN_TRY(result.check());
  if (!isReplaced)
    return std::nullopt;
  return result.artifacts.back().bytes;
}

llvm::Error applyEdits(const Build &build, const std::string &path,
                       DeviceRecord &record) {
  record.wasEditable = true;
  if (!wantsEdits(build.context.options))
    return llvm::Error::success();
  KILN_ASSIGN(Blob file, readFile(path));
  KILN_ASSIGN(FoundImages all, findImages(file, path));
  std::vector<NewImage> edited;
  for (const FoundImage &found : all.images) {
    KILN_ASSIGN(Artifact image, found.load());
    KILN_ASSIGN(std::optional<Blob> bytes, editImage(build, image, record));
    if (bytes)
      edited.push_back({found, *bytes});
  }
  if (edited.empty())
    return llvm::Error::success();
  KILN_ASSIGN(file, replaceImages(file, edited));
  return writeFile(path, file);
}

} // namespace kiln
