#pragma once

#include "Target/Target.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace kiln {

/// The first operation that cannot be translated to LLVM IR as it is.
mlir::Operation *findUnlowered(mlir::gpu::GPUModuleOp module);

/// Lowers to the LLVM dialect and the vendor's own. Operations that no pattern
/// covers stay.
mlir::LogicalResult lower(mlir::gpu::GPUModuleOp module, const Target &target,
                          unsigned waveSize);

} // namespace kiln
