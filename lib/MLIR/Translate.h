#pragma once

#include "MLIR/Parse.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/IR/Module.h"

namespace kiln {

/// Lowers `module` in place and translates it. It must be the only operation of
/// its parent.
llvm::Expected<std::unique_ptr<llvm::Module>>
translate(ParsedMlir &input, mlir::gpu::GPUModuleOp module,
          const Target &target, const Options &options,
          llvm::LLVMContext &context);

} // namespace kiln
