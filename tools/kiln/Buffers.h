// The buffers that `kiln run` shows after a launch.
#pragma once

#include "Array.h"

#include "llvm/Support/JSON.h"

namespace kiln {

/// To standard output. `position` is that among the kernel's arguments.
void printBuffer(llvm::StringRef position, const Array &array);

void writeElements(llvm::json::OStream &json, const Array &array);

} // namespace kiln
