// NumPy's file format, which numpy.lib.format documents.
#pragma once

#include "Array.h"

namespace kiln {

llvm::Expected<Array> readNpy(llvm::StringRef file);
/// NumPy has no bf16, so that is widened to f32.
std::string writeNpy(const Array &array);

} // namespace kiln
