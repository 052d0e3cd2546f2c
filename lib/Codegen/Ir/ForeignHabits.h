// Front ends other than clang write IR that is sound, but that LLVM's GPU back
// ends refuse or mistranslate. These put it as clang would have.
#pragma once

#include "Target/Target.h"

#include "llvm/IR/Module.h"

namespace kiln {

/// Gives each `alloca` the address space of AMD's stack. The module need not be
/// verified, since the verifier insists on this.
void moveAllocasToStack(llvm::Module &module);

/// On reading, LLVM makes any function that `nvvm.annotations` lists a kernel
/// for NVIDIA. Takes that back for a module that is AMD's.
void restoreAmdKernels(llvm::Module &module);

/// Makes each alias of a kernel a kernel itself: only those get an entry.
void resolveKernelAliases(llvm::Module &module);

/// Renames `symbol` if PTX cannot hold its name, and says whether it did. LLVM
/// does that only for local symbols, in the same way.
bool giveLegalPtxName(llvm::GlobalValue &symbol);

} // namespace kiln
