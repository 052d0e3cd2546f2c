// For a program whose calls to a GPU's runtime kiln answers. Such a program
// knows nothing of kiln, so what there is to say goes to standard error.
#pragma once

#include "Runtime/Module.h"

namespace kiln {

void printInProgram(llvm::ArrayRef<Diagnostic> diagnostics);
/// Runs no destructors, since other threads may still be at work.
[[noreturn]] void endProgram(int status);

/// Thread-safe.
class HostedProgram {
public:
  /// From then on, the device's findings are printed as they come.
  void adopt(const std::shared_ptr<Device> &opened);
  /// Loads one of the program's modules, and prints the warnings.
  llvm::Expected<std::shared_ptr<Module>> load(Input input);
  /// Reports the replacements that no module wanted, and the checks' results.
  /// Ends the program if they call for a failure.
  void conclude(const Session &session, bool hasFaulted);

private:
  ForkSafeMutex mutex;
  std::shared_ptr<Device> device;
  std::set<std::string> settledReplacements, modules;
};

} // namespace kiln
