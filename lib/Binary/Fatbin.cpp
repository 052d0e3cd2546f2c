// NVIDIA does not document fatbins. The fields are as CUDA 13's `fatbinary`
// writes them, and the tests compare the two.

#include "Binary/ByteReader.h"
#include "Binary/ByteWriter.h"
#include "Binary/ContainerReaders.h"
#include "Binary/Packages.h"
#include "Binary/Ptx.h"

#include "llvm/BinaryFormat/ELF.h"

namespace kiln {

constexpr uint32_t commonHeaderSize = 64;

// The flags of an entry.
constexpr uint64_t linux64Bit = 0x11;
constexpr uint64_t lz4 = 0x2000;
constexpr uint64_t zstd = 0x8000;
constexpr uint64_t suffixA = 0x100000;
constexpr uint64_t suffixF = 0x200000;

static uint64_t entryFlags(const Target &target, bool compressed) {
  return linux64Bit | (compressed ? zstd : 0) |
         (target.suffix == 'a' ? suffixA : 0) |
         (target.suffix == 'f' ? suffixF : 0);
}

static std::string writeEntry(const PackedImage &image, bool compress) {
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

/// Reads the entry at `at`, and moves past it.
static llvm::Error readEntry(llvm::StringRef fatbin, uint64_t &at,
                             ContainerEntry &entry) {
  entry.offset = at;
  KILN_ASSIGN(llvm::StringRef header,
              sliceOf(fatbin, at, commonHeaderSize, "its header"));
  entry.headerSize = fieldAt<uint32_t>(header, 4);
  if (entry.headerSize < commonHeaderSize)
    return fail("its header claims a size of {0} bytes", entry.headerSize);
  auto kind = fieldAt<uint16_t>(header, 0);
  auto paddedSize = fieldAt<uint64_t>(header, 8);
  auto flags = fieldAt<uint64_t>(header, 40);
  entry.targetId = text("sm_{0}{1}", fieldAt<uint32_t>(header, 28),
                        flags & suffixA ? "a" : (flags & suffixF ? "f" : ""));
  if (kind == 1 || kind == 2)
    entry.format = kind == 1 ? Format::Ptx : Format::Cubin;
  entry.offset = at + entry.headerSize;
  KILN_TRY(sliceOf(fatbin, entry.offset, paddedSize).takeError());
  at = entry.offset + paddedSize;
  entry.size = paddedSize;
  // Other kinds, such as link-time IR, are encoded in ways of their own.
  if (entry.format != Format::Unknown && (flags & (lz4 | zstd))) {
    entry.compression = flags & zstd ? Compression::Zstd : Compression::Lz4;
    entry.size = std::min<uint64_t>(fieldAt<uint32_t>(header, 16), paddedSize);
    entry.rawSize = fieldAt<uint64_t>(header, 56);
  }
  return llvm::Error::success();
}

llvm::Expected<Container> readFatbin(const Blob &bytes) {
  KILN_ASSIGN(llvm::StringRef header,
              sliceOf(bytes.str(), 0, 16, "its header"));
  uint64_t length = llvm::SaturatingAdd<uint64_t>(fieldAt<uint64_t>(header, 8),
                                                  header.size());
  llvm::StringRef all = bytes.str().take_front(length);
  Container fatbin{.kind = ContainerKind::Fatbin};
  uint64_t at = header.size();
  // An entry that cannot be read hides where the next one starts.
  for (bool intact = true;
       intact && at < length && fatbin.entries.size() <= limits::entries;) {
    ContainerEntry &entry = fatbin.entries.emplace_back();
    entry.problem = llvm::toString(readEntry(all, at, entry));
    intact = entry.problem.empty();
  }
  fatbin.bytes = bytes.slice(length == all.size() ? all : all.take_front(at));
  return fatbin;
}

} // namespace kiln
