#include "Runtime/Checks/Hazards.h"

#include "Support/Text.h"

namespace kiln {

static void addLines(Finding &finding, CodeLines &lines,
                     const std::atomic<bool> &cancelled) {
  for (Finding::Place *place : finding.places()) {
    if (!place->address)
      continue;
    emulator::CodePlace located{
        .address = *place->address,
        .symbol =
            text("{0}+{1:x}", place->inObject.symbol, place->inObject.offset)};
    lines.locate(&located, cancelled);
    SourceLine line = bestLine(located);
    place->file = line.file;
    place->line = line.line;
  }
}

llvm::Expected<std::vector<DescribedFault>>
findHazards(const emulator::Launch &launch, const Blob &binary,
            CodeLines &lines, Session &session) {
  Checked checked;
  KILN_TRY(withOptionsOf(
      nullptr, session, *launch.cancelled, [&](const Context &context) {
        return checkCode(context, {Format::CodeObject, binary},
                         {{std::string(launch.kernel)}})
            .moveInto(checked);
      }));
  std::vector<DescribedFault> found;
  for (Finding &finding : checked.findings) {
    if (finding.kind != Finding::Hazard)
      continue;
    addLines(finding, lines, *launch.cancelled);
    Diagnostic error = diagnose(finding, "", Severity::Error);
    error.message = printable(error.message);
    error.file = printable(error.file);
    found.push_back({error, finding});
  }
  return found;
}

} // namespace kiln
