// A replacement has to be launchable by the code that launched the original.
#pragma once

#include "Binary/Image.h"

namespace kiln {

bool shareAKernel(llvm::ArrayRef<KernelSignature> original,
                  llvm::ArrayRef<KernelSignature> replacement);

/// Refuses a replacement that loses a kernel or changes its arguments.
llvm::Error checkKeepsKernels(llvm::ArrayRef<KernelSignature> original,
                              llvm::ArrayRef<KernelSignature> replacement);

} // namespace kiln
