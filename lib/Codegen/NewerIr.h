// IR from an LLVM after kiln's own, which LLVM makes no promise to read.
#pragma once

#include "Job/Artifact.h"

#include "llvm/IR/Module.h"

namespace kiln {

/// Turns a triple that holds the chip into the one that LLVM 22 knows, and the
/// chip into each function's "target-cpu".
void adoptNewerTriple(llvm::Module &module);

/// Fails if `module` uses an intrinsic that this LLVM lacks, and `source` looks
/// newer. Later stages refuse the other unknown intrinsics.
llvm::Error checkNewerIntrinsics(const llvm::Module &module,
                                 const Artifact &source);

/// Adds to `error`, from reading `source`, that a newer LLVM wrote the IR, if
/// there is a sign of that.
llvm::Error blameNewerLlvm(llvm::Error error, const Artifact &source);

} // namespace kiln
