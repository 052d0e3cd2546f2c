// AMD code objects, versions 4 to 6, linked or relocatable. The layout is in
// LLVM's "User Guide for AMDGPU Backend".
#pragma once

#include "Binary/Elf.h"
#include "Binary/Image.h"

namespace kiln {

constexpr size_t descriptorSize = 64;
/// Of the eight bytes that say where the code is.
constexpr size_t descriptorEntryOffset = 16;

/// The fields of a kernel descriptor that say what the hardware allocates.
struct KernelDescriptor {
  uint32_t sharedBytes;
  uint32_t stackBytes;
  unsigned waveSize;
  bool wgpMode;
  /// Whole allocation blocks. On gfx90a and later CDNA, AGPRs are included.
  unsigned vgprs;
  /// Whole blocks; 0 where all SGPRs are always allocated.
  unsigned sgprs;
  /// Where AGPRs start in a shared register file, else 0.
  unsigned accumulatorOffset;
  /// Whole groups of four.
  unsigned namedBarriers;
  bool hasScratch;
  /// How many SGPRs hold something at the start, with the offset into scratch
  /// that only some chips give.
  unsigned initialSgprs;
  /// The dimensions in which each thread is told its number.
  unsigned numberedAxes;
};

llvm::Expected<Target> codeObjectTarget(const Elf &elf);
/// `bytes` must start with an ELF header.
unsigned codeObjectVersion(llvm::StringRef bytes);
inline unsigned codeObjectVersion(const Elf &elf) {
  return codeObjectVersion(elf.bytes());
}

/// `symbol` is the descriptor's own, "NAME.kd".
llvm::Expected<KernelDescriptor>
readDescriptor(const Elf &elf, const AmdFamily &family, llvm::StringRef symbol);

struct MetadataNote {
  const Elf::Section *section;
  llvm::StringRef messagePack;
};
/// Objects that were linked together leave one note each.
llvm::Expected<std::vector<MetadataNote>> findMetadata(const Elf &elf);

llvm::Expected<Image> readCodeObject(const Elf &elf,
                                     Detail detail = Detail::Arguments);

} // namespace kiln
