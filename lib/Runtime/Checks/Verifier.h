// Runs each launch with other code first, undoes that, and compares.
//
// The reference's waves run backward and the launch's own forward. If the two
// agree, that is the end of it. Only if they do not is the reference run
// forward as well, to tell whether the code or the order is the cause.
#pragma once

#include "Runtime/Checks/Differences.h"
#include "Runtime/Checks/Reference.h"
#include "Runtime/FaultText.h"

namespace kiln {

/// For one code object. The device must be held while it is used.
class Verifier {
public:
  /// Before anything has changed the variables of `executable`.
  Verifier(EmulatedGpu &gpu, emulator::Executable &executable)
      : gpu(gpu), executable(executable), variables(variablesOf(executable)),
        itself(executable, variables) {}

  /// Leaves memory as `launch` alone would, and adds to `found`.
  emulator::LaunchReport launch(const Kernel &kernel, emulator::Launch launch,
                                CodeLines &lines,
                                std::vector<DescribedFault> &found);

private:
  struct LoadedReference {
    std::unique_ptr<emulator::Executable> executable;
    Understudy understudy;
    std::unique_ptr<CodeLines> lines;
  };
  class Comparison;

  llvm::Expected<LoadedReference *> referenceFor(const Kernel &kernel);

  EmulatedGpu &gpu;
  emulator::Executable &executable;
  std::vector<Variable> variables;
  Understudy itself;
  std::map<const DeviceBinary *, LoadedReference> references;
  /// By kernel.
  std::map<std::string, std::string> bisections;
};

} // namespace kiln
