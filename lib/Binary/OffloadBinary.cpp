// The layout is in llvm/Object/OffloadBinary.h. LLVM's reader and writer would
// bring its IR reader, and all that needs, into the library.

#include "Binary/ByteReader.h"
#include "Binary/ByteWriter.h"
#include "Binary/ContainerFormats.h"
#include "Binary/Packages.h"

#include "llvm/Config/llvm-config.h"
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

/// Takes one binary from the front of `rest`.
static llvm::Expected<OffloadImage> readOne(const Blob &file, StringRef &rest) {
  KILN_ASSIGN(auto header, readRecord<Header>(rest, 0));
  if (!rest.starts_with(offloadMagic) || header.Size < sizeof header)
    return fail("it has no valid header");
  if (header.Version != 1)
    return fail("it has version {0}, and LLVM {1} has 1", header.Version,
                LLVM_VERSION_MAJOR);
  KILN_ASSIGN(StringRef bytes, sliceOf(rest, 0, header.Size));
  KILN_ASSIGN(auto entry, readRecord<Entry>(bytes, header.EntryOffset));
  KILN_ASSIGN(StringRef code,
              sliceOf(bytes, entry.ImageOffset, entry.ImageSize));
  OffloadImage image{.bytes = file.slice(code),
                     .isOpenMp =
                         entry.TheOffloadKind == llvm::object::OFK_OpenMP};
  for (uint64_t index = 0; index < std::min<uint64_t>(entry.NumStrings, 1024);
       ++index) {
    KILN_ASSIGN(auto pair,
                readRecord<StringEntry>(
                    bytes, entry.StringOffset + (index * sizeof(StringEntry))));
    auto stringAt = [&](uint64_t offset) {
      return bytes.substr(offset, 256).split('\0').first;
    };
    if (stringAt(pair.KeyOffset) == "triple")
      image.triple = stringAt(pair.ValueOffset);
    else if (stringAt(pair.KeyOffset) == "arch")
      image.arch = stringAt(pair.ValueOffset);
  }
  rest = rest.drop_front(header.Size);
  return image;
}

llvm::Expected<std::vector<OffloadImage>>
readOffloadBinaries(const Blob &file) {
  std::vector<OffloadImage> images;
  // A linker pads between the binaries of different objects.
  for (StringRef rest = file.str(); !rest.empty(); rest = rest.ltrim('\0')) {
    size_t offset = file.size() - rest.size();
    if (llvm::Error error = readOne(file, rest).moveInto(images.emplace_back()))
      return fail("cannot read the offload binary at offset {0}: {1}", offset,
                  llvm::toString(std::move(error)));
  }
  return images;
}

llvm::Expected<Container> readOffloadBinary(const Blob &bytes) {
  StringRef rest = bytes.str();
  KILN_ASSIGN(OffloadImage image, readOne(bytes, rest));
  return Container{
      .kind = ContainerKind::OffloadBinary,
      .bytes = bytes.slice(bytes.str().drop_back(rest.size())),
      .entries = {{.id = image.triple,
                   .offset = static_cast<uint64_t>(image.bytes.str().data() -
                                                   bytes.str().data()),
                   .size = image.bytes.size(),
                   .targetId = image.arch,
                   .isOpenMp = image.isOpenMp}}};
}

std::string rebuildOffloadBinary(const Container &binary, StringRef image) {
  const ContainerEntry &entry = binary.entries[0];
  StringRef all = binary.bytes.str();
  auto record = fieldAt<uint64_t>(all, offsetof(Header, EntryOffset));
  bool isLast = entry.offset + entry.size + 8 > all.size() &&
                record + sizeof(Entry) <= entry.offset;
  ByteWriter out{all.take_front(isLast ? entry.offset : all.size()).str()};
  out.padTo(8);
  write64le(&out.bytes[record + offsetof(Entry, ImageOffset)],
            out.bytes.size());
  write64le(&out.bytes[record + offsetof(Entry, ImageSize)], image.size());
  out.bytes += image;
  out.padTo(8);
  write64le(&out.bytes[offsetof(Header, Size)], out.bytes.size());
  return out.bytes;
}

} // namespace kiln
