#pragma once

#include "Job/Job.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace llvm {
class Module;
} // namespace llvm

namespace kiln {

/// Runs an `ImportTask` on MLIR: translates each device module for each of its
/// targets. `serialize` turns a translation into bytes.
llvm::Error
importMlir(const Job &job, JobResult &result,
           llvm::function_ref<Artifact(llvm::Module &, Vendor)> serialize);

} // namespace kiln
