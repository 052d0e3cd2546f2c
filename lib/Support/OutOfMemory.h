// Running out of memory is the one exception in kiln's libraries. It stops at
// each of their entry points, and becomes an error there.
#pragma once

#include "Support/Diagnostic.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace kiln {

llvm::Error catchOutOfMemory(llvm::function_ref<llvm::Error()> work);

} // namespace kiln
