// What the two ways of dividing a module share.
#pragma once

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

namespace kiln {

using Symbols = llvm::SetVector<const llvm::GlobalValue *>;

/// Those that its code or its initial value names.
Symbols referencesOf(const llvm::GlobalObject &symbol);

/// A module like `module`, with nothing in it.
std::unique_ptr<llvm::Module> emptyCopyOf(const llvm::Module &module);
llvm::GlobalObject *declareCopy(const llvm::GlobalObject &symbol,
                                llvm::Module &into);
/// `map` must have a copy of each symbol that this one refers to.
void defineCopy(const llvm::GlobalObject &symbol, llvm::GlobalObject &copy,
                llvm::ValueToValueMapTy &map);
void copyModuleMetadata(const llvm::Module &from, llvm::Module &into,
                        llvm::ValueToValueMapTy &map);

} // namespace kiln
