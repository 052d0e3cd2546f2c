#include "UserFiles/Unit.h"

#include "Support/Demangle.h"
#include "Support/Excerpt.h"
#include "Support/Text.h"

namespace kiln {

/// "@_Z6squarePf" is written "square".
static std::string asInSource(const std::string &anchor) {
  if (!anchor.starts_with('@'))
    return anchor;
  std::string name = demangled(anchor.substr(1));
  llvm::StringRef base =
      llvm::StringRef(name).split('(').first.split('<').first;
  return base.substr(base.find_last_of(": ") + 1).str();
}

/// Adds the operations that symbols and intrinsics come from. An error whose
/// symbol came of lowering is at least about the module.
static void addMlirAnchors(Diagnostic &diagnostic) {
  constexpr std::pair<llvm::StringRef, llvm::StringRef> spellings[] = {
      {"@llvm.amdgcn.", "rocdl."}, {"@llvm.nvvm.", "nvvm."},
      {"@llvm.", "llvm.intr."},    {"@llvm.", "llvm."},
      {"@malloc", "memref.alloc"}, {"@free", "memref.dealloc"}};
  std::vector<std::string> anchors;
  for (llvm::StringRef anchor : diagnostic.anchors) {
    anchors.push_back(anchor.str());
    for (auto [inIr, inMlir] : spellings)
      if (anchor.starts_with(inIr))
        anchors.push_back((inMlir + anchor.substr(inIr.size())).str());
  }
  if (diagnostic.severity == Severity::Error && !anchors.empty())
    anchors.insert(anchors.end(), {"gpu.module", "module"});
  diagnostic.anchors = std::move(anchors);
}

void attribute(Diagnostic &diagnostic, const SourceFile &input,
               llvm::ArrayRef<SourceFile> links,
               const SourceFile *replacement) {
  const SourceFile *file = nullptr;
  if (diagnostic.file == inputLabel || diagnostic.file == input.name)
    file = &input;
  else if (diagnostic.file == replacementLabel)
    file = replacement;
  for (auto [index, link] : llvm::enumerate(links))
    if (diagnostic.file == linkLabel(index))
      file = &link;
  if (file)
    diagnostic.file = file->name;
  if (file && isSource(file->content.format))
    llvm::transform(diagnostic.anchors, diagnostic.anchors.begin(), asInSource);
  if (file && file->content.format == Format::MlirText)
    addMlirAnchors(diagnostic);
  if (file && infoOf(file->content.format).isText)
    locateInSource(diagnostic, file->content.bytes.str());
  diagnostic.anchors.clear();
}

} // namespace kiln
