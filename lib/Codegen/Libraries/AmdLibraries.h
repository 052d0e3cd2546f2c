// ROCm's device libraries: ocml, ockl, and the OpenCL built-ins on top of them.
#pragma once

#include "Codegen/Compilation.h"

namespace kiln {

llvm::Error linkAmdLibraries(Compilation &compilation);

/// Defines the `__oclc_*` constants that the module reads. They come from the
/// target, not from files, so chips newer than the libraries get them too.
void defineAmdLibraryConstants(Compilation &compilation);

// Their parts, which the user's LLVM needs too.

/// Calls `link` with the path of each library that the module needs by then.
llvm::Error
forEachNeededAmdLibrary(const Compilation &compilation,
                        llvm::function_ref<llvm::Error(llvm::StringRef)> link);

/// Whether they predate the chip or the code object version.
bool areAmdLibrariesOutdated(const Compilation &compilation);

struct LibraryConstant {
  llvm::StringLiteral name;
  unsigned value;
  /// It follows from the target, so a module's own value cannot stand.
  bool isFact;
};
std::vector<LibraryConstant>
amdLibraryConstants(const Compilation &compilation);

/// Old HIP headers call this for `__syncthreads`, and current libraries no
/// longer have it.
constexpr llvm::StringLiteral workItemFence = "__atomic_work_item_fence";
/// Gives it a body, unless it is null, has one or has another type.
bool defineWorkItemFence(llvm::Function *fence);

} // namespace kiln
