#pragma once

#include "Binary/SignatureChanges.h"
#include "Codegen/Compilation.h"

namespace kiln {

/// The kernels of the current code, which is the product of `stage`.
llvm::Expected<std::vector<KernelSignature>>
kernelSignatures(const Compilation &compilation, Stage stage);

} // namespace kiln
