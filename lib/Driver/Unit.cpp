#include "Driver/Unit.h"

#include "Support/Text.h"

namespace kiln {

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
  if (file && infoOf(file->content.format).isText)
    locateInSource(diagnostic, file->content.bytes.str());
  diagnostic.anchors.clear();
}

} // namespace kiln
