#include "Binary/Rebuild.h"

#include "Binary/ByteReader.h"
#include "Binary/ByteWriter.h"
#include "Binary/ContainerReaders.h"
#include "Binary/Packages.h"
#include "Binary/Ptx.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/MD5.h"

#include <lz4.h>

using llvm::StringRef;
using namespace llvm::support::endian;

namespace kiln {

/// The new content of some entries, by index.
using Contents = std::map<size_t, std::string>;

static uint64_t growthOf(const Splice &splice) {
  return splice.grows() ? llvm::alignTo(splice.bytes.size() - splice.oldSize,
                                        splice.alignment)
                        : 0;
}

uint64_t offsetAfter(llvm::ArrayRef<Splice> splices, uint64_t offset) {
  uint64_t moved = offset;
  for (const Splice &splice : splices)
    if (offset >= splice.offset + splice.oldSize)
      moved += growthOf(splice);
  return moved;
}

std::string applySplices(StringRef bytes, llvm::ArrayRef<Splice> splices) {
  std::string out;
  uint64_t copied = 0;
  for (const Splice &splice : splices) {
    out += bytes.slice(copied, splice.offset);
    out += splice.bytes.str();
    copied = splice.offset + splice.oldSize;
    if (copied < bytes.size())
      out.resize(offsetAfter(splices, copied));
  }
  return out.append(bytes.substr(copied));
}

static std::string compress(Compression method, StringRef bytes) {
  if (method == Compression::Zstd)
    return compressWithZstd(bytes);
  if (method == Compression::Zlib) {
    llvm::SmallVector<uint8_t, 0> compressed;
    llvm::compression::zlib::compress(llvm::arrayRefFromStringRef(bytes),
                                      compressed);
    return {compressed.begin(), compressed.end()};
  }
  std::string block(LZ4_compressBound(static_cast<int>(bytes.size())), '\0');
  block.resize(LZ4_compress_default(bytes.data(), block.data(),
                                    static_cast<int>(bytes.size()),
                                    static_cast<int>(block.size())));
  return block;
}

/// Keeps the header's version and method, which the file's runtime can read.
static llvm::Expected<std::string> compressAgain(const Container &bundle,
                                                 StringRef plain) {
  const Container::Compressed &info = *bundle.compressed;
  std::string payload = compress(info.method, plain);
  uint64_t total = bundle.bytes.size() - info.payload.size() + payload.size();
  if (info.version < 3 && std::max<uint64_t>(total, plain.size()) > UINT32_MAX)
    return fail("the bundle outgrows version {0} of the compressed format",
                info.version);
  ByteWriter out{bundle.bytes.str().take_front(8).str()};
  const std::array<uint64_t, 2> sizes = {total, plain.size()};
  for (uint64_t size : llvm::drop_begin(sizes, info.version == 1 ? 1 : 0)) {
    if (info.version == 3)
      out.put<uint64_t>(size);
    else
      out.put<uint32_t>(size);
  }
  out.put<uint64_t>(llvm::MD5::hash(llvm::arrayRefFromStringRef(plain)).low());
  return out.bytes + payload;
}

/// Entries stay where they are for as long as they fit.
static llvm::Expected<std::string> rebuildBundle(const Container &bundle,
                                                 const Contents &contents) {
  KILN_ASSIGN(Blob plain, bundle.content());
  std::vector<uint64_t> records = {bundleMagic.size() + 8};
  uint64_t alignment = 4096;
  for (const ContainerEntry &entry : bundle.entries) {
    records.push_back(records.back() + 24 + entry.id.size());
    if (entry.size)
      alignment = llvm::MinAlign(alignment, entry.offset);
  }
  std::string out = plain.str().take_front(records.back()).str();
  for (auto [index, entry] : llvm::enumerate(bundle.entries)) {
    KILN_ASSIGN(Blob old, bundle.load(index));
    auto found = contents.find(index);
    StringRef content = found == contents.end() ? old.str() : found->second;
    out.resize(std::max(llvm::alignTo(out.size(), alignment), entry.offset));
    write64le(&out[records[index]], out.size());
    write64le(&out[records[index] + 8], content.size());
    out += content;
  }
  if (bundle.compressed)
    return compressAgain(bundle, out);
  return out;
}

/// The entry's own header, with what depends on the image brought up to date.
static std::string rebuildFatbinEntry(const ContainerEntry &entry,
                                      StringRef header, StringRef image) {
  ByteWriter out{header.str()};
  ByteWriter raw{image.str()};
  if (entry.format == Format::Ptx) {
    unsigned version = ptxVersion(image).value_or(0);
    write16le(&out.bytes[24], version % 10);
    write16le(&out.bytes[26], version / 10);
    raw.bytes += '\0';
  } else {
    write16le(&out.bytes[24], image[llvm::ELF::EI_ABIVERSION]);
  }
  raw.padTo(8);
  if (entry.compression != Compression::None) {
    write64le(&out.bytes[56], raw.bytes.size());
    raw.bytes = compress(entry.compression, raw.bytes);
    write32le(&out.bytes[16], raw.bytes.size());
    raw.padTo(8);
  }
  write64le(&out.bytes[8], raw.bytes.size());
  return out.bytes + raw.bytes;
}

static std::string rebuildFatbin(const Container &fatbin,
                                 const Contents &contents) {
  constexpr size_t headerSize = 16;
  StringRef all = fatbin.bytes.str();
  std::string out = all.take_front(headerSize).str();
  for (auto [index, entry] : llvm::enumerate(fatbin.entries)) {
    StringRef stored = all.substr(entry.offset - entry.headerSize);
    if (auto found = contents.find(index); found != contents.end())
      out += rebuildFatbinEntry(entry, stored.take_front(entry.headerSize),
                                found->second);
    else
      out += stored.take_front(entry.headerSize + fieldAt<uint64_t>(stored, 8));
  }
  write64le(&out[8], out.size() - headerSize);
  return out;
}

static std::string rebuildOffloadBinary(const Container &binary,
                                        StringRef image) {
  const ContainerEntry &entry = binary.entries[0];
  StringRef all = binary.bytes.str();
  auto record = fieldAt<uint64_t>(all, 16);
  bool isLast =
      entry.offset + entry.size + 8 > all.size() && record + 40 <= entry.offset;
  ByteWriter out{all.take_front(isLast ? entry.offset : all.size()).str()};
  out.padTo(8);
  write64le(&out.bytes[record + 24], out.bytes.size());
  write64le(&out.bytes[record + 32], image.size());
  out.bytes += image;
  out.padTo(8);
  write64le(&out.bytes[8], out.bytes.size());
  return out.bytes;
}

static llvm::Expected<std::string> rebuildArchive(const Container &archive,
                                                  const Contents &contents) {
  constexpr size_t headerSize = 60;
  StringRef all = archive.bytes.str();
  std::vector<Splice> members;
  for (const auto &[index, content] : contents) {
    const ContainerEntry &entry = archive.entries[index];
    std::string member =
        all.substr(entry.offset - headerSize, headerSize).str();
    if (!member.ends_with("`\n") || member.starts_with("#1/"))
      return fail("kiln patches GNU archives, and this is BSD's kind");
    // Padding the content keeps the next member's offset even.
    uint64_t room = llvm::alignTo(entry.size, 2);
    uint64_t size = std::max(llvm::alignTo(content.size(), 2), room);
    member.replace(48, 10, text("{0,-10}", size));
    member.append(content).resize(headerSize + size);
    members.push_back(
        {entry.offset - headerSize, headerSize + room, Blob(member), 2});
  }
  std::string out = applySplices(all, members);
  StringRef first = all.substr(archiveMagic.size());
  if (first.starts_with("/SYM64/") || out.size() > UINT32_MAX)
    return fail("kiln does not patch archives with 64-bit offsets");
  if (!first.starts_with("/ "))
    return out;
  // The index: a count, then the member's offset for each symbol.
  size_t table = archiveMagic.size() + headerSize;
  KILN_ASSIGN(StringRef count, sliceOf(all, table, 4, "the archive's index"));
  KILN_ASSIGN(StringRef offsets,
              sliceOf(all.take_front(members[0].offset), table + 4,
                      uint64_t(4) * read32be(count.data()),
                      "the archive's index"));
  for (size_t at = 0; at < offsets.size(); at += 4)
    write32be(&out[table + 4 + at],
              offsetAfter(members, read32be(offsets.data() + at)));
  return out;
}

/// For data whose layout kiln does not know, so that nothing may move.
static llvm::Expected<std::string> overwrite(StringRef bytes,
                                             llvm::ArrayRef<Splice> splices) {
  std::string out = bytes.str();
  for (const Splice &splice : splices) {
    if (splice.grows())
      return fail("the code at offset {0} would grow from {1} to {2} bytes, "
                  "but the data around it cannot move",
                  splice.offset, splice.oldSize, splice.bytes.size());
    splice.overwrite(out.data());
  }
  return out;
}

/// For the content of an entry, or for the file.
static llvm::Expected<std::string> edit(StringRef bytes,
                                        llvm::ArrayRef<Splice> splices) {
  bool canMove = splices[0].oldSize == bytes.size();
  for (StringRef magic :
       {StringRef(bundleMagic), StringRef(compressedBundleMagic), fatbinMagic,
        StringRef(offloadMagic)})
    canMove |= bytes.starts_with(magic);
  if (canMove)
    return applySplices(bytes, splices);
  return overwrite(bytes, splices);
}

static llvm::Expected<std::string> rebuild(const Container &container,
                                           const Splices &splices) {
  for (const ContainerEntry &entry : container.entries)
    if (!entry.problem.empty())
      return fail("the {0} at offset {1} has a damaged entry: {2}",
                  containerName(container.kind), container.fileOffset,
                  entry.problem);
  if (container.kind == ContainerKind::HostElf)
    return rebuildHostElf(container, splices);
  Contents contents;
  for (const auto &[index, edits] : splices) {
    KILN_ASSIGN(Blob old, container.load(index));
    KILN_ASSIGN(contents[index], edit(old.str(), edits));
  }
  switch (container.kind) {
  case ContainerKind::Bundle:
    return rebuildBundle(container, contents);
  case ContainerKind::Fatbin:
    return rebuildFatbin(container, contents);
  case ContainerKind::OffloadBinary:
    return rebuildOffloadBinary(container, contents[0]);
  case ContainerKind::Archive:
    return rebuildArchive(container, contents);
  default:
    return fail("kiln does not patch the {0} at offset {1}; make it anew with "
                "kiln compile --emit",
                containerName(container.kind), container.fileOffset);
  }
}

llvm::Expected<Blob> replaceImages(const Blob &file,
                                   llvm::ArrayRef<NewImage> images) {
  // By depth. The file itself is entry 0 of no container.
  std::array<std::map<const Container *, Splices>, limits::nesting + 1> levels;
  auto add = [&](size_t depth, const Place &place, Splice splice) {
    std::vector<Splice> &splices =
        levels[depth][place.container.get()][place.index];
    splices.push_back(std::move(splice));
    std::ranges::sort(splices, {}, &Splice::offset);
  };
  for (const auto &[old, bytes] : images) {
    // Text comes normalised, so its size is not the file's.
    if (!old.place.container && old.format == Format::Ptx)
      return bytes;
    add(old.chain().size(), old.place, {old.offset, old.size, bytes});
  }
  for (size_t depth = limits::nesting; depth > 0; --depth)
    for (const auto &[container, splices] : levels[depth]) {
      KILN_ASSIGN(std::string rebuilt, rebuild(*container, splices));
      add(depth - 1, container->parent,
          {container->offset, container->bytes.size(), Blob(std::move(rebuilt)),
           container->kind == ContainerKind::Bundle ? 4096U : 8U});
    }
  std::vector<Splice> &outermost = levels[0][nullptr][0];
  if (outermost.empty())
    return file;
  if (outermost[0].oldSize == file.size())
    return outermost[0].bytes;
  KILN_ASSIGN(std::string edited, edit(file.str(), outermost));
  return Blob(std::move(edited));
}

} // namespace kiln
