#pragma once

#include "MLIR/Parse.h"

namespace kiln {

/// Some of upstream's patterns are written for the host, or for a step of its
/// pipeline before kernels are outlined, and go wrong in a gpu.module. This
/// rewrites the operations that they would meet, or refuses them.
llvm::Error prepareForLowering(ParsedMlir &input, mlir::gpu::GPUModuleOp module,
                               const Target &target);

/// Gives the trap of each `cf.assert` its message, which costs no instruction.
/// The functions must have their scopes for line tables already.
void nameAssertionsInLineTables(mlir::gpu::GPUModuleOp module);

} // namespace kiln
