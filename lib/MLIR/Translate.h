#pragma once

#include "MLIR/Parse.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/IR/Module.h"

namespace kiln {

/// Takes a dense array, dense elements, or an array of integers. Nothing if
/// `given` is null or no valid size.
std::optional<llvm::SmallVector<int32_t, 3>>
readBlockSize(mlir::Attribute given);

/// The block size that a kernel declares, in any of the ways.
std::optional<llvm::SmallVector<int32_t, 3>>
declaredBlockSize(mlir::Operation *function);

/// Lowers `module` in place and translates it. It must be the only operation of
/// its parent.
llvm::Expected<std::unique_ptr<llvm::Module>>
translate(ParsedMlir &input, mlir::gpu::GPUModuleOp module,
          const Target &target, const Options &options,
          llvm::LLVMContext &context);

} // namespace kiln
