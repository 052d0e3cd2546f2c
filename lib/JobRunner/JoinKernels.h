#pragma once

#include "Support/Blob.h"
#include "Support/Diagnostic.h"

namespace kiln {

struct KernelAssembly {
  std::string name;
  /// Of a module that has only this kernel.
  Blob text;
};

/// The assembly that LLVM would have printed for the whole module. In `rest`,
/// the `kernels` have empty bodies, and come in the same order.
llvm::Expected<std::string> joinKernels(llvm::StringRef rest,
                                        llvm::ArrayRef<KernelAssembly> kernels);

} // namespace kiln
