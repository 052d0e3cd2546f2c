#pragma once

#include "Support/Blob.h"
#include "Support/Diagnostic.h"

namespace kiln {

/// The object that LLVM's assembler would have made, had the symbol been named
/// `to`. It must have made `object`.
llvm::Expected<Blob> renameSymbol(const Blob &object, llvm::StringRef from,
                                  llvm::StringRef to);

} // namespace kiln
