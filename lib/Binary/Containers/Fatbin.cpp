// NVIDIA does not document fatbins. The fields are as CUDA 13's `fatbinary`
// writes them, and the tests compare the two.

#include "Binary/ByteReader.h"
#include "Binary/ByteWriter.h"
#include "Binary/Containers/ContainerFormats.h"
#include "Binary/Containers/Packages.h"
#include "Binary/Elf.h"
#include "Binary/Nvidia/Ptx.h"

#include "llvm/BinaryFormat/ELF.h"

using llvm::StringRef;
using namespace llvm::support::endian;

namespace kiln {
namespace {

/// Offsets in an entry's header.
enum Field : uint8_t {
  Kind = 0,
  HeaderVersion = 2,
  HeaderSize = 4,
  PaddedSize = 8,
  CompressedSize = 16,
  RecordOffset = 20,
  MinorVersion = 24,
  MajorVersion = 26,
  Sm = 28,
  NameOffset = 32,
  Flags = 40,
  RawSize = 56,
};

} // namespace

constexpr size_t fatbinHeaderSize = 16;
constexpr uint32_t commonHeaderSize = 64;

// The flags of an entry.
constexpr uint64_t linux64Bit = 0x11;
constexpr uint64_t lz4 = 0x2000;
constexpr uint64_t zstd = 0x8000;
constexpr uint64_t suffixA = 0x100000;
constexpr uint64_t suffixF = 0x200000;
/// Set on cubins from sm_100 on, which have a compatibility record.
constexpr uint64_t blackwellCubin = 0x1000000;

static uint64_t entryFlags(const Target &target, bool compressed) {
  return linux64Bit | (compressed ? zstd : 0) |
         (target.suffix == 'a' ? suffixA : 0) |
         (target.suffix == 'f' ? suffixF : 0);
}

// A header may end in a record: its offset and size, then its bytes. For PTX
// that is ptxas's options, with a zero after them. For a cubin it is a copy of
// its section .nv.compat, with a zero before it that the size does not count.

static bool isOfPtx(StringRef header) {
  return fieldAt<uint16_t>(header, Kind) == 1;
}

static StringRef recordOf(StringRef header) {
  auto at = fieldAt<uint32_t>(header, RecordOffset);
  if (at < commonHeaderSize || at > header.size() - 8)
    return "";
  return header.substr(fieldAt<uint32_t>(header, at) +
                           (isOfPtx(header) ? 0ULL : 1ULL),
                       fieldAt<uint32_t>(header, at + 4));
}

/// Takes the place of the record that `header` has, if any.
static void setRecord(std::string &header, StringRef record) {
  auto old = fieldAt<uint32_t>(header, RecordOffset);
  // Only the name of the source file, which comes before it, has to stay.
  if (old >= commonHeaderSize && old > fieldAt<uint32_t>(header, NameOffset))
    header.resize(std::min<size_t>(old, header.size()));
  ByteWriter out{std::move(header)};
  out.padTo(8);
  write32le(&out.bytes[RecordOffset], out.bytes.size());
  out.put<uint32_t>(out.bytes.size() + 8);
  out.put<uint32_t>(record.size());
  out.bytes += isOfPtx(out.bytes) ? record.str() + '\0' : '\0' + record.str();
  out.padTo(8);
  write32le(&out.bytes[HeaderSize], out.bytes.size());
  header = std::move(out.bytes);
}

/// The record has the features that the cubin uses, so an edit can change it.
static void updateCompatibility(std::string &header, StringRef cubin) {
  if (fieldAt<uint32_t>(header, Sm) < 100)
    return;
  write64le(&header[Flags], fieldAt<uint64_t>(header, Flags) | blackwellCubin);
  auto elf = llvm::expectedToOptional(Elf::read(cubin));
  const Elf::Section *section = elf ? elf->findSection(".nv.compat") : nullptr;
  if (StringRef record = section ? section->bytes : "";
      record != recordOf(header))
    setRecord(header, record);
}

/// `header`, with what depends on the image brought up to date, then the image.
static std::string fillEntry(std::string header, Format format, StringRef image,
                             Compression compression) {
  ByteWriter payload{image.str()};
  if (format == Format::Ptx) {
    unsigned version = ptxVersion(image).value_or(0);
    write16le(&header[MinorVersion], version % 10);
    write16le(&header[MajorVersion], version / 10);
    payload.bytes += '\0';
  } else {
    write16le(&header[MinorVersion], image[llvm::ELF::EI_ABIVERSION]);
    updateCompatibility(header, image);
  }
  payload.padTo(8);
  if (compression != Compression::None) {
    write64le(&header[RawSize], payload.bytes.size());
    payload.bytes = compress(compression, payload.bytes);
    write32le(&header[CompressedSize], payload.bytes.size());
    payload.padTo(8);
  }
  write64le(&header[PaddedSize], payload.bytes.size());
  return header + payload.bytes;
}

static std::string writeEntry(const PackedImage &image, bool compressed) {
  bool isPtx = image.code.format == Format::Ptx;
  std::string header(commonHeaderSize, '\0');
  write16le(&header[Kind], isPtx ? 1 : 2);
  write16le(&header[HeaderVersion], 0x0101);
  write32le(&header[HeaderSize], header.size());
  write16le(&header[MajorVersion], 1);
  write32le(&header[Sm], image.target.nvidia->sm);
  write64le(&header[Flags], entryFlags(image.target, compressed));
  if (isPtx)
    setRecord(header, "");
  return fillEntry(std::move(header), image.code.format, image.code.bytes.str(),
                   compressed ? Compression::Zstd : Compression::None);
}

std::string writeFatbin(llvm::ArrayRef<PackedImage> images, bool compress) {
  std::string entries;
  for (const PackedImage &image : images)
    entries += writeEntry(image, compress);
  ByteWriter out{fatbinMagic.str()};
  out.put<uint64_t>(entries.size());
  return out.bytes + entries;
}

/// Reads the entry at `at`, and moves past it.
static llvm::Error readEntry(StringRef fatbin, uint64_t &at,
                             ContainerEntry &entry) {
  entry.offset = at;
  KILN_ASSIGN(StringRef header,
              sliceOf(fatbin, at, commonHeaderSize, "its header"));
  entry.headerSize = fieldAt<uint32_t>(header, HeaderSize);
  if (entry.headerSize < commonHeaderSize)
    return fail("its header claims a size of {0} bytes", entry.headerSize);
  auto kind = fieldAt<uint16_t>(header, Kind);
  auto paddedSize = fieldAt<uint64_t>(header, PaddedSize);
  auto flags = fieldAt<uint64_t>(header, Flags);
  entry.targetId = text("sm_{0}{1}", fieldAt<uint32_t>(header, Sm),
                        flags & suffixA ? "a" : (flags & suffixF ? "f" : ""));
  entry.isRelocatablePtx =
      kind == 1 &&
      recordOf(fatbin.substr(at, entry.headerSize)).contains("--compile-only");
  if (kind == 1 || kind == 2)
    entry.format = kind == 1 ? Format::Ptx : Format::Cubin;
  entry.offset = at + entry.headerSize;
  KILN_TRY(sliceOf(fatbin, entry.offset, paddedSize).takeError());
  at = entry.offset + paddedSize;
  entry.size = paddedSize;
  // Other kinds, such as link-time IR, are encoded in ways of their own.
  if (entry.format != Format::Unknown && (flags & (lz4 | zstd))) {
    entry.compression = flags & zstd ? Compression::Zstd : Compression::Lz4;
    entry.size = std::min<uint64_t>(fieldAt<uint32_t>(header, CompressedSize),
                                    paddedSize);
    entry.rawSize = fieldAt<uint64_t>(header, RawSize);
  }
  return llvm::Error::success();
}

llvm::Expected<Container> readFatbin(const Blob &bytes) {
  KILN_ASSIGN(StringRef header,
              sliceOf(bytes.str(), 0, fatbinHeaderSize, "its header"));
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

std::string rebuildFatbin(const Container &fatbin, const Contents &contents) {
  StringRef all = fatbin.bytes.str();
  std::string out = all.take_front(fatbinHeaderSize).str();
  for (auto [index, entry] : llvm::enumerate(fatbin.entries)) {
    StringRef stored = all.substr(entry.offset - entry.headerSize);
    if (auto found = contents.find(index); found != contents.end())
      out += fillEntry(stored.take_front(entry.headerSize).str(), entry.format,
                       found->second, entry.compression);
    else
      out += stored.take_front(entry.headerSize +
                               fieldAt<uint64_t>(stored, PaddedSize));
  }
  write64le(&out[8], out.size() - fatbinHeaderSize);
  return out;
}

} // namespace kiln
