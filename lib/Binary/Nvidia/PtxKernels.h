// Takes kernels out of PTX text, and puts others in.
#pragma once

#include "Support/Diagnostic.h"

#include <map>

namespace kiln {

/// The text of each function that `ptx` defines, by name.
std::map<std::string, llvm::StringRef> ptxFunctions(llvm::StringRef ptx);

/// `ptx` without the kernels that are not among `names`.
std::string keepPtxKernels(llvm::StringRef ptx,
                           llvm::ArrayRef<std::string> names);

/// `original`, with the kernels in `names` as `edited` has them, and with the
/// functions and variables that only `edited` has.
llvm::Expected<std::string>
replacePtxKernels(llvm::StringRef original, llvm::StringRef edited,
                  llvm::ArrayRef<std::string> names);

} // namespace kiln
