#pragma once

#include "Job/Artifact.h"

#include "llvm/IR/Module.h"

namespace kiln {

/// The device library at `path`, as bitcode to link into `client`.
///
/// Even lazily, opening ocml reads 500 declarations, which is 5% of a medium
/// compile. So when a set of functions is asked for a second time, this keeps a
/// copy of the library with only those, and what they refer to.
llvm::Expected<Artifact> deviceLibraryFor(const llvm::Module &client,
                                          llvm::StringRef path, Vendor vendor);

} // namespace kiln
