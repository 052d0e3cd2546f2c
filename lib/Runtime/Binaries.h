// From any input to the finished binaries that one device can load.
#pragma once

#include "Compile/IrSignatures.h"
#include "Runtime/Device.h"
#include "Runtime/Recipe.h"

namespace kiln {

struct LoadRequest {
  Input input;
  /// For the compile, if there is one.
  Options options;
  Scope scope = Scope::Call;
  FileLedger files;
  /// Nothing is dumped or replaced.
  bool isReference = false;
};

struct DeviceBinary {
  Blob bytes;
  Image image;
  IrSignatures irTypes;
  std::optional<Recipe> recipe;
};

struct Binaries {
  /// In the order of the report's modules.
  std::vector<DeviceBinary> binaries;
  Report report;
  std::set<std::string> settledReplacements;
};

/// With `Scope::BatchLine`, the input is one of a program's several, and the
/// caller reports the replacements that none of them used.
llvm::Expected<Binaries> binariesFor(const Device &device,
                                     const LoadRequest &request);

/// The emulated device for which most of `inputs` have code, which is the
/// default one if that does as well as any.
std::string emulatorFor(llvm::ArrayRef<Input> inputs);

/// Warns if the replacement that a KILN_JIT_* variable names is not among
/// `settled`.
void reportUnusedVariables(const Environment &environment,
                           const std::set<std::string> &settled,
                           Result &result);

} // namespace kiln
