// The steps that the vendors' stage tables are made of.
#pragma once

#include "Codegen/Compilation.h"

namespace kiln {

/// Checks freshly parsed IR against the target, and stamps it with the
/// target's settings. Doing so twice changes nothing.
llvm::Error conformToTarget(Compilation &compilation);
/// What options do to the user's own code, before any library joins it.
void applyOptions(Compilation &compilation);

/// Links `--link` files, then the vendor's device libraries.
llvm::Error linkLibraries(Compilation &compilation);
llvm::Error linkDeviceLibraries(Compilation &compilation);
llvm::Error optimize(Compilation &compilation);
llvm::Error emitAssembly(Compilation &compilation);

/// What comes before and after code generation, in any LLVM. LLVM compiles a
/// call to nothing without a word.
llvm::Error checkDefined(const Compilation &compilation);
llvm::Error produceAssembly(Compilation &compilation, std::string assembly);

llvm::Error assembleAmd(Compilation &compilation);
llvm::Error linkCodeObject(Compilation &compilation);

llvm::Error assemblePtx(Compilation &compilation);

} // namespace kiln
