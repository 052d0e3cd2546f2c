// #rocdl.target and #nvvm.target, in kiln's terms.
#pragma once

#include "Job/Job.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace kiln {

struct TargetSettings {
  Target target;
  Options options;
  std::vector<Artifact> links;
};

/// What to compile `module` for. With `requested` targets, those, with the
/// other settings of the attribute that fits each best.
llvm::Expected<std::vector<TargetSettings>>
targetsOf(mlir::gpu::GPUModuleOp module, llvm::ArrayRef<Target> requested,
          std::vector<std::string> &warnings);

} // namespace kiln
