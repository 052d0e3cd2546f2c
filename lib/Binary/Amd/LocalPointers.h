#pragma once

#include "Support/Diagnostic.h"

namespace kiln {

/// Edits a linked code object's metadata so that the `local` pointers of OpenCL
/// C count as plain values. HIP would otherwise ignore the offsets that it is
/// given, and put the pointers four bytes apart.
llvm::Error passLocalPointersByValue(std::string &codeObject);

} // namespace kiln
