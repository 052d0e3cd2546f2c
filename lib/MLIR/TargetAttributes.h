// #rocdl.target and #nvvm.target, in kiln's terms.
#pragma once

#include "Job/Job.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace kiln {

struct TargetSettings {
  Target target;
  Options options;
  std::vector<Artifact> links;
  /// What the settings came from; null if the module has none that fits.
  mlir::Attribute attribute;
  bool wantsLog = false;
  /// Its position in what `targetsOf` returned.
  uint32_t index = 0;
};

/// The attribute, with the chip that was compiled for.
mlir::Attribute attributeFor(const TargetSettings &settings,
                             mlir::MLIRContext *context);

/// What to compile `module` for. With `requested` targets, those, with the
/// other settings of the attribute that fits each best.
llvm::Expected<std::vector<TargetSettings>>
targetsOf(mlir::gpu::GPUModuleOp module, llvm::ArrayRef<Target> requested,
          std::vector<std::string> &warnings);

} // namespace kiln
