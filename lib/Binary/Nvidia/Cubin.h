// NVIDIA does not document cubins. The tests check what is read here against
// ptxas's log and cuobjdump.
#pragma once

#include "Binary/Elf.h"
#include "Binary/Image.h"

#include "llvm/Support/VersionTuple.h"

namespace kiln {

llvm::Expected<Target> cubinTarget(const Elf &elf);

enum class CubinLinkage : uint8_t {
  /// Ready to load.
  Linked,
  /// nvcc's -rdc, or ptxas's --compile-only.
  Relocatable,
  /// nvcc's -ewp: a whole program, but for NVIDIA's device runtime.
  Extensible,
};
CubinLinkage cubinLinkage(const Elf &elf);

/// The release of the toolkit that made it, if it says.
std::optional<llvm::VersionTuple> cubinRelease(const Elf &elf);

llvm::Expected<Image> readCubin(const Elf &elf,
                                Detail detail = Detail::Arguments);

/// A copy in which no function claims more than `most` registers.
llvm::Expected<Blob> withRegisterCountsUpTo(const Elf &elf, uint8_t most);

} // namespace kiln
