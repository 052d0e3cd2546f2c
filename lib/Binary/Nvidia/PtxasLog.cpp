#include "Binary/Nvidia/PtxasLog.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using llvm::StringRef;

namespace kiln {

void addSpillsFromLog(StringRef log,
                      llvm::MutableArrayRef<KernelReport> kernels) {
  llvm::StringMap<KernelReport *> byName;
  for (KernelReport &kernel : kernels)
    byName[kernel.name] = &kernel;
  KernelReport *current = nullptr;
  for (StringRef line : llvm::split(log, '\n')) {
    if (StringRef name = line.split("Function properties for ").second;
        !name.empty()) {
      current = byName.lookup(name.trim());
      continue;
    }
    if (!current)
      continue;
    for (StringRef field : llvm::split(line, ',')) {
      uint64_t bytes = 0;
      field = field.drop_until(llvm::isDigit).trim();
      if (field.consumeInteger(10, bytes))
        continue;
      if (field == " bytes spill stores")
        current->spillStoreBytes = bytes;
      else if (field == " bytes spill loads")
        current->spillLoadBytes = bytes;
    }
  }
}

std::vector<Diagnostic> ptxasDiagnostics(StringRef log) {
  std::vector<Diagnostic> diagnostics;
  // "ptxas FILE, line 7; error   : cause", or "ptxas warning : cause".
  for (StringRef line : llvm::split(log, '\n')) {
    auto [head, message] = line.split(" : ");
    StringRef kind = head.rtrim().rsplit(' ').second;
    // ptxas files these among its statistics.
    if (kind == "info" && message.contains("Potential Performance Loss"))
      kind = "warning";
    if (!head.starts_with("ptxas") ||
        (kind != "warning" && kind != "error" && kind != "fatal") ||
        message.contains("aborted due to errors"))
      continue;
    Diagnostic diagnostic{kind == "warning" ? Severity::Warning
                                            : Severity::Error,
                          ("ptxas: " + message.trim()).str()};
    head.split(", line ").second.consumeInteger(10, diagnostic.line);
    diagnostics.push_back(std::move(diagnostic));
  }
  return diagnostics;
}

} // namespace kiln
