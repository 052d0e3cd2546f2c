// A replacement has to be launchable by the code that launched the original.
#pragma once

#include "Binary/Image.h"
#include "Codegen/Compilation.h"

namespace kiln {

/// The kernels of the current code, which is the product of `stage`.
llvm::Expected<std::vector<KernelSignature>>
kernelSignatures(const Compilation &compilation, Stage stage);

bool shareAKernel(llvm::ArrayRef<KernelSignature> original,
                  llvm::ArrayRef<KernelSignature> replacement);

/// Refuses a replacement that loses a kernel or changes its arguments.
llvm::Error checkKeepsKernels(llvm::ArrayRef<KernelSignature> original,
                              llvm::ArrayRef<KernelSignature> replacement);

} // namespace kiln
