// A code object on the emulator, and its launches with the checks around them.
#pragma once

#include "Runtime/CodeLines.h"
#include "Runtime/EmulatedGpu.h"
#include "Runtime/FaultText.h"

namespace kiln {

class Verifier;

class EmulatedImage final : public LoadedImage {
public:
  EmulatedImage(EmulatedGpu &gpu,
                std::unique_ptr<emulator::Executable> executable, Blob binary);
  ~EmulatedImage() override;

  llvm::Error construct();
  std::optional<Span> findVariable(const std::string &name) override;
  llvm::Error launch(const Kernel &kernel, const LaunchShape &shape,
                     llvm::StringRef arguments,
                     const std::atomic<bool> &cancelled) override;

private:
  /// What `--sanitize` learns of a kernel before its first launch.
  struct Survey {
    std::vector<emulator::SharedArray> arrays;
    std::vector<DescribedFault> found;
  };

  emulator::Launch settingsFor(const std::string &kernel,
                               const LaunchShape &shape,
                               const std::atomic<bool> &cancelled) const;
  llvm::Error runEach(llvm::ArrayRef<std::string> kernels);
  void destruct();
  /// Does nothing unless the launch has failed.
  llvm::Error failureOf(emulator::LaunchReport &report,
                        const emulator::Launch &launch, CodeLines &located);
  const Survey &surveyOf(const Kernel &kernel, const emulator::Launch &launch,
                         CodeLines &located);

  EmulatedGpu &gpu;
  std::unique_ptr<emulator::Executable> executable;
  Blob binary;
  /// From the first launch on.
  std::optional<CodeLines> lines;
  /// Null unless launches are verified.
  std::unique_ptr<Verifier> verifier;
  /// By kernel.
  std::map<std::string, Survey> surveys;
  std::vector<Address> variables;
  bool isConstructed = false;
};

} // namespace kiln
