// The layout is in llvm/Object/OffloadBinary.h. LLVM's reader and writer would
// bring its IR reader, and all that needs, into the library.
//
// Version 1 has one entry. Version 2, from LLVM 23 on, has a count of entries
// in place of the entry's size, and a length beside each value's offset. kiln
// writes version 1, which every LLVM reads.

#include "Binary/ByteReader.h"
#include "Binary/ByteWriter.h"
#include "Binary/Containers/ContainerFormats.h"
#include "Binary/Containers/Packages.h"

#include "llvm/Object/OffloadBinary.h"

using llvm::StringRef;
using llvm::support::endian::write64le;
using Header = llvm::object::OffloadBinary::Header;
using Entry = llvm::object::OffloadBinary::Entry;
using StringEntry = llvm::object::OffloadBinary::StringEntry;

namespace kiln {

template <typename T>
static StringRef bytesOf(const T &record) {
  return {reinterpret_cast<const char *>(&record), sizeof record};
}

static std::string writeOne(const PackedImage &image) {
  using namespace llvm::object;
  const Target &target = image.target;
  std::pair<StringRef, std::string> strings[] = {
      {"triple", vendorTriple(target.vendor()).str()}, {"arch", target.id()}};
  size_t tableStart = sizeof(Header) + sizeof(Entry);
  size_t textStart = tableStart + (std::size(strings) * sizeof(StringEntry));
  ByteWriter table;
  ByteWriter words;
  for (const auto &[key, value] : strings)
    for (StringRef word : {key, StringRef(value)}) {
      table.put<uint64_t>(textStart + words.bytes.size());
      (words.bytes += word) += '\0';
    }
  words.padTo(8);

  Entry entry{.TheImageKind = target.amd ? IMG_Object : IMG_Cubin,
              .TheOffloadKind = target.amd ? OFK_HIP : OFK_Cuda,
              .StringOffset = tableStart,
              .NumStrings = std::size(strings),
              .ImageOffset = textStart + words.bytes.size(),
              .ImageSize = image.code.bytes.size()};
  Header header{.Size = llvm::alignTo(entry.ImageOffset + entry.ImageSize, 8),
                .EntryOffset = sizeof(Header),
                .EntrySize = sizeof(Entry)};
  ByteWriter out{(bytesOf(header) + bytesOf(entry) + table.bytes + words.bytes +
                  image.code.bytes.str())
                     .str()};
  out.padTo(8);
  return out.bytes;
}

std::string writeOffloadBinaries(llvm::ArrayRef<PackedImage> images) {
  std::string all;
  for (const PackedImage &image : images)
    all += writeOne(image);
  return all;
}

template <typename T>
static llvm::Expected<T> readRecord(StringRef bytes, uint64_t offset) {
  T record;
  KILN_ASSIGN(StringRef raw, sliceOf(bytes, offset, sizeof record));
  std::memcpy(&record, raw.data(), raw.size());
  return record;
}

/// Where each entry's record is, if it has an image.
static llvm::Expected<std::vector<uint64_t>> findEntries(StringRef bytes) {
  constexpr uint32_t holdsOnlyMetadata = 1;
  KILN_ASSIGN(auto header, readRecord<Header>(bytes, 0));
  std::vector<uint64_t> places;
  for (uint64_t index = 0; index < (header.Version == 1 ? 1 : header.EntrySize);
       ++index) {
    uint64_t place = header.EntryOffset + (index * sizeof(Entry));
    KILN_ASSIGN(auto entry, readRecord<Entry>(bytes, place));
    if (header.Version == 1 || !(entry.Flags & holdsOnlyMetadata))
      places.push_back(place);
  }
  return places;
}

static llvm::Expected<ContainerEntry> readEntry(StringRef bytes, uint64_t place,
                                                unsigned version) {
  KILN_ASSIGN(auto entry, readRecord<Entry>(bytes, place));
  KILN_TRY(sliceOf(bytes, entry.ImageOffset, entry.ImageSize).takeError());
  ContainerEntry image{.offset = entry.ImageOffset,
                       .size = entry.ImageSize,
                       .isOpenMp =
                           entry.TheOffloadKind == llvm::object::OFK_OpenMP};
  size_t stride = sizeof(StringEntry) + (version == 1 ? 0 : sizeof(uint64_t));
  for (uint64_t index = 0; index < std::min<uint64_t>(entry.NumStrings, 1024);
       ++index) {
    KILN_ASSIGN(StringRef record,
                sliceOf(bytes, entry.StringOffset + (index * stride), stride));
    auto stringAt = [&](size_t field) {
      return bytes.substr(fieldAt<uint64_t>(record, field), 256)
          .split('\0')
          .first;
    };
    StringRef key = stringAt(offsetof(StringEntry, KeyOffset));
    StringRef value = stringAt(offsetof(StringEntry, ValueOffset));
    if (version > 1)
      value = value.take_front(fieldAt<uint64_t>(record, sizeof(StringEntry)));
    if (key == "triple")
      image.id = value;
    else if (key == "arch")
      image.targetId = value;
  }
  return image;
}

llvm::Expected<Container> readOffloadBinary(const Blob &bytes) {
  KILN_ASSIGN(auto header, readRecord<Header>(bytes.str(), 0));
  if (!bytes.str().starts_with(offloadMagic) || header.Size < sizeof header)
    return fail("it has no valid header");
  if (header.Version != 1 && header.Version != 2)
    return fail("it has version {0}, and kiln reads 1 and 2", header.Version);
  KILN_ASSIGN(StringRef own, sliceOf(bytes.str(), 0, header.Size));
  Container binary{.kind = ContainerKind::OffloadBinary,
                   .bytes = bytes.slice(own)};
  KILN_ASSIGN(std::vector<uint64_t> places, findEntries(own));
  for (uint64_t place : places) {
    KILN_ASSIGN(binary.entries.emplace_back(),
                readEntry(own, place, header.Version));
  }
  return binary;
}

llvm::Expected<std::vector<OffloadImage>>
readOffloadBinaries(const Blob &file) {
  std::vector<OffloadImage> images;
  // A linker pads between the binaries of different objects.
  for (StringRef rest = file.str(); !rest.empty(); rest = rest.ltrim('\0')) {
    llvm::Expected<Container> binary = readOffloadBinary(file.slice(rest));
    if (!binary)
      return fail("cannot read the offload binary at offset {0}: {1}",
                  file.size() - rest.size(),
                  llvm::toString(binary.takeError()));
    for (const ContainerEntry &entry : binary->entries)
      images.push_back({entry.id, entry.targetId,
                        file.slice(rest.substr(entry.offset, entry.size)),
                        entry.isOpenMp});
    rest = rest.drop_front(binary->bytes.size());
  }
  return images;
}

llvm::Expected<std::string> rebuildOffloadBinary(const Container &binary,
                                                 const Contents &contents) {
  StringRef all = binary.bytes.str();
  KILN_ASSIGN(std::vector<uint64_t> places, findEntries(all));
  // The images at the end are written anew, in order. Any other stays in place,
  // and its new content follows them.
  uint64_t kept = all.size();
  for (const ContainerEntry &entry : llvm::reverse(binary.entries))
    if (entry.offset + entry.size + 8 > kept && entry.offset < kept &&
        places.back() + sizeof(Entry) <= entry.offset)
      kept = entry.offset;
  ByteWriter out{all.take_front(kept).str()};
  for (auto [index, entry, place] : llvm::enumerate(binary.entries, places)) {
    auto changed = contents.find(index);
    if (changed == contents.end() && entry.offset + entry.size <= kept)
      continue;
    StringRef image = changed == contents.end()
                          ? all.substr(entry.offset, entry.size)
                          : changed->second;
    out.padTo(8);
    write64le(&out.bytes[place + offsetof(Entry, ImageOffset)],
              out.bytes.size());
    write64le(&out.bytes[place + offsetof(Entry, ImageSize)], image.size());
    out.bytes += image;
  }
  out.padTo(8);
  write64le(&out.bytes[offsetof(Header, Size)], out.bytes.size());
  return out.bytes;
}

} // namespace kiln
