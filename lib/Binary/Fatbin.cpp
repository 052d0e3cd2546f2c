// NVIDIA does not document fatbins. The fields are as CUDA 13's `fatbinary`
// writes them, and the tests compare the two.

#include "Binary/ByteWriter.h"
#include "Binary/Packages.h"
#include "Binary/Ptx.h"

#include "llvm/BinaryFormat/ELF.h"

namespace kiln {

static uint64_t entryFlags(const Target &target, bool compressed) {
  constexpr uint64_t linux64Bit = 0x11;
  constexpr uint64_t zstd = 0x8000;
  constexpr uint64_t suffixA = 0x100000;
  constexpr uint64_t suffixF = 0x200000;
  return linux64Bit | (compressed ? zstd : 0) |
         (target.suffix == 'a' ? suffixA : 0) |
         (target.suffix == 'f' ? suffixF : 0);
}

static std::string writeEntry(const PackedImage &image, bool compress) {
  constexpr uint32_t commonHeaderSize = 64;
  bool isPtx = image.code.format == Format::Ptx;
  ByteWriter raw{image.code.bytes.str().str()};
  unsigned ptx = ptxVersion(isPtx ? raw.bytes : "").value_or(0);
  if (isPtx)
    raw.bytes += '\0';
  raw.padTo(8);
  std::string payload = compress ? compressWithZstd(raw.bytes) : raw.bytes;

  ByteWriter out;
  out.put<uint16_t>(isPtx ? 1 : 2);
  out.put<uint16_t>(0x0101);
  out.put<uint32_t>(commonHeaderSize + (isPtx ? 16 : 0));
  out.put<uint64_t>(llvm::alignTo(payload.size(), 8));
  out.put<uint32_t>(compress ? payload.size() : 0);
  out.put<uint32_t>(isPtx ? commonHeaderSize : 0); // Where its options are.
  out.put<uint16_t>(isPtx ? ptx % 10 : raw.bytes[llvm::ELF::EI_ABIVERSION]);
  out.put<uint16_t>(isPtx ? ptx / 10 : 1);
  out.put<uint32_t>(image.target.nvidia->sm);
  out.put<uint64_t>(0); // No name.
  out.put<uint64_t>(entryFlags(image.target, compress));
  out.put<uint64_t>(0);
  out.put<uint64_t>(compress ? raw.bytes.size() : 0);
  if (isPtx) {
    // The offset and size of an empty string of ptxas options, then the string.
    out.put<uint32_t>(commonHeaderSize + 8);
    out.put<uint32_t>(0);
    out.put<uint64_t>(0);
  }
  out.bytes += payload;
  out.padTo(8);
  return out.bytes;
}

std::string writeFatbin(llvm::ArrayRef<PackedImage> images, bool compress) {
  std::string entries;
  for (const PackedImage &image : images)
    entries += writeEntry(image, compress);
  ByteWriter out;
  out.put<uint32_t>(0xBA55ED50);
  out.put<uint16_t>(1);
  out.put<uint16_t>(16);
  out.put<uint64_t>(entries.size());
  return out.bytes + entries;
}

} // namespace kiln
