// NVIDIA's separate compilation (nvcc -rdc), as far as it bears on a patch.
#pragma once

#include "Binary/Nvidia/Cubin.h"
#include "Inspect/Selection.h"

namespace kiln {

/// That of a cubin, or the one that PTX is meant to get. `Linked` for all else.
llvm::Expected<CubinLinkage> linkageOf(const FoundImage &image,
                                       const Artifact &code);

/// Makes ptxas produce a cubin of that linkage.
void askForLinkage(CubinLinkage linkage, Options &options);

/// Fails unless `replacement` can stand where the cubin `original` does.
llvm::Error checkSameLinkage(const Elf &original, const Elf &replacement);

/// Fails if the unlinked `image` has already been through the device link,
/// whose result in `binary` is what runs.
llvm::Error checkNotYetLinked(const Context &context,
                              const OpenedBinary &binary,
                              const FoundImage &image, const Artifact &code);

} // namespace kiln
