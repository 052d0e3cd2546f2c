// A vendor's driver does not survive a `fork`: its threads are gone, and a call
// may wait for them for ever. So a child gets an error instead.
#pragma once

#include "Runtime/Backend.h"

namespace kiln {

/// What `open` gives, but for this process only.
llvm::Expected<std::unique_ptr<Backend>> openForThisProcess(
    llvm::function_ref<llvm::Expected<std::unique_ptr<Backend>>()> open);

} // namespace kiln
