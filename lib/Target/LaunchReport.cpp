#include "Target/LaunchReport.h"

#include "Support/Diagnostic.h"

#include "llvm/ADT/StringExtras.h"

namespace kiln::emulator {

std::string CodePlace::describe() const {
  std::vector<std::string> details;
  if (!symbol.empty())
    details.push_back(symbol);
  for (const SourceLine &frame : lines)
    details.push_back(text("{0}{1}:{2}",
                           &frame == lines.data() ? "" : "inlined at ",
                           frame.file, frame.line));
  return text("`{0}` at {1:x}{2}", instruction, address,
              details.empty() ? "" : " (" + llvm::join(details, ", ") + ")");
}

std::string LaunchFinding::describe() const {
  return text("{0}, in workgroup ({1}, {2}, {3}), wave {4}, lane {5}: {6}",
              place.describe(), workgroup[0], workgroup[1], workgroup[2], wave,
              lane, message);
}

} // namespace kiln::emulator
