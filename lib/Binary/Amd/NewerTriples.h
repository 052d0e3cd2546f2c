// LLVM after 22 writes AMD's triple with the chip in it, as in
// amdgpu9.42-amd-amdhsa. Compilers that follow LLVM closely, such as Triton,
// put that into their IR and assembly.
#pragma once

#include "Support/Blob.h"
#include "Target/Target.h"

namespace kiln {

bool isNewerAmdTriple(llvm::StringRef triple);

/// The chip of such a triple; nothing if it names a family, or an unknown chip.
std::optional<Target> chipOfNewerTriple(llvm::StringRef triple);

/// AMD assembly with its target ID, in the directive and in the metadata,
/// spelled as LLVM 22 and today's runtimes know it. Keeps the line numbers.
Blob withClassicTargetIds(const Blob &assembly);

} // namespace kiln
