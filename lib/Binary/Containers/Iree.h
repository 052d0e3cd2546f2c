// IREE's executable formats. test/Inputs/iree has their schemas.
#pragma once

#include "Binary/Image.h"

namespace kiln {

struct IreeModule {
  /// A code object, or PTX.
  Blob image;
  /// Each must have its `block`.
  std::vector<KernelSignature> kernels;
  /// For every launch. Only "CDA1" may have any.
  uint32_t dynamicSharedBytes = 0;
};

/// The original format, "ROCM".
std::string writeIreeRocm(const IreeModule &module);

/// Today's formats: `identifier` is "HIP1" or "CDA1".
std::string writeIreeExecutable(llvm::StringRef identifier,
                                llvm::ArrayRef<IreeModule> modules);

/// IREE passes a pointer for each binding, then 32-bit constants.
bool followsIreeConvention(const KernelSignature &kernel);

/// Fails if IREE's HIP and CUDA runtimes would refuse an executable for having
/// this kernel.
llvm::Error checkIreeLimits(const KernelSignature &kernel);

} // namespace kiln
