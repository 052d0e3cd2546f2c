#pragma once

#include "Runtime/Binaries.h"

namespace kiln {

/// What `--verify` compares the kernels of a module with.
struct Reference {
  /// `own` is what `request` has loaded.
  static llvm::Expected<Reference>
  choose(const Device &device, const LoadRequest &request, const Binaries &own);
  /// The binary with the twin of `kernel`, or why there is none.
  llvm::Expected<const DeviceBinary *> find(const Kernel &kernel) const;

  enum Kind : uint8_t { None, File, Original, Unoptimized } kind = None;
  /// "the original", or why there is none.
  std::string name;
  std::vector<DeviceBinary> binaries;
};

} // namespace kiln
