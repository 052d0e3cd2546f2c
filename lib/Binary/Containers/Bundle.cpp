// The layout is in clang's "Clang Offload Bundler" manual.

#include "Binary/ByteReader.h"
#include "Binary/ByteWriter.h"
#include "Binary/Containers/ContainerFormats.h"
#include "Binary/Containers/Packages.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MD5.h"

using llvm::StringRef;
using llvm::support::endian::write64le;

namespace kiln {

/// By the version of the compressed format.
static size_t compressedHeaderSize(unsigned version) {
  return std::array{20, 24, 32}[version - 1];
}

static bool outgrowsVersion2(StringRef plain, StringRef payload) {
  return std::max(plain.size(), compressedHeaderSize(2) + payload.size()) >
         UINT32_MAX;
}

static std::string withCompressedHeader(unsigned version, Compression method,
                                        StringRef plain, StringRef payload) {
  ByteWriter out{compressedBundleMagic.str()};
  out.put<uint16_t>(version);
  out.put<uint16_t>(method == Compression::Zstd ? 1 : 0);
  const std::array sizes = {compressedHeaderSize(version) + payload.size(),
                            plain.size()};
  for (uint64_t size : llvm::drop_begin(sizes, version == 1 ? 1 : 0)) {
    if (version == 3)
      out.put<uint64_t>(size);
    else
      out.put<uint32_t>(size);
  }
  out.put<uint64_t>(llvm::MD5::hash(llvm::arrayRefFromStringRef(plain)).low());
  return out.bytes.append(payload);
}

/// Version 2, which more runtimes read, unless the sizes need version 3.
static std::string compressBundle(StringRef plain) {
  std::string payload = compress(Compression::Zstd, plain);
  return withCompressedHeader(outgrowsVersion2(plain, payload) ? 3 : 2,
                              Compression::Zstd, plain, payload);
}

std::string writeBundle(llvm::ArrayRef<PackedImage> images, bool compress) {
  constexpr size_t alignment = 4096;
  std::vector<std::pair<std::string, StringRef>> entries = {
      {"host-x86_64-unknown-linux-gnu-", ""}};
  for (const PackedImage &image : images)
    entries.emplace_back("hipv4-amdgcn-amd-amdhsa--" + image.target.id(),
                         image.code.bytes.str());

  ByteWriter out{bundleMagic.str()};
  out.put<uint64_t>(entries.size());
  uint64_t offset = out.bytes.size();
  for (const auto &[id, code] : entries)
    offset += (3 * sizeof(uint64_t)) + id.size();
  for (const auto &[id, code] : entries) {
    offset = llvm::alignTo(offset, alignment);
    for (uint64_t field : {offset, code.size(), id.size()})
      out.put<uint64_t>(field);
    out.bytes += id;
    offset += code.size();
  }
  for (const auto &[id, code] : entries) {
    out.padTo(alignment);
    out.bytes += code;
  }
  return compress ? compressBundle(out.bytes) : out.bytes;
}

StringRef targetOfBundleId(StringRef id) {
  if (id.starts_with("host-"))
    return "";
  // Compilers have written triples of three parts and of four.
  for (StringRef start : {"-gfx", "-sm_", "-amdgcnspirv"})
    if (size_t at = id.find(start); at != StringRef::npos)
      return id.substr(at + 1, 64);
  return id.split('-').second.rtrim('-').take_front(64);
}

/// `start` holds at least the table of a bundle that may have `room` bytes.
/// Returns the bundle's length, which it does not store.
static llvm::Expected<uint64_t> readEntries(StringRef start, uint64_t room,
                                            Container &bundle) {
  constexpr uint64_t longestId = 1024;
  KILN_ASSIGN(StringRef header, sliceOf(start, 0, 32, "its header"));
  if (!header.starts_with(bundleMagic))
    return fail("it does not expand to a bundle");
  auto count = fieldAt<uint64_t>(header, 24);
  if (count > limits::entries)
    return fail("it claims {0} entries, and the limit is {1}", count,
                limits::entries);
  uint64_t at = header.size();
  uint64_t length = at;
  for (uint64_t index = 0; index < count; ++index) {
    KILN_ASSIGN(StringRef fields, sliceOf(start, at, 24, "its table"));
    auto idSize = fieldAt<uint64_t>(fields, 16);
    if (idSize == 0 || idSize > longestId)
      return fail("the entry at offset {0} has an ID of {1} bytes", at, idSize);
    KILN_ASSIGN(StringRef id, sliceOf(start, at + 24, idSize, "its table"));
    at += 24 + idSize;
    ContainerEntry entry{.id = id.str(),
                         .offset = fieldAt<uint64_t>(fields, 0),
                         .size = fieldAt<uint64_t>(fields, 8),
                         .targetId = targetOfBundleId(id).str(),
                         .isOpenMp = id.starts_with("openmp-")};
    if (entry.targetId.starts_with("gfx"))
      entry.format = Format::CodeObject;
    else if (entry.targetId.starts_with("sm_"))
      entry.format = Format::Cubin;
    if (entry.offset > room || entry.size > room - entry.offset)
      entry.problem = text("it needs {0} bytes at offset {1} of its bundle, "
                           "but there are only {2} in all",
                           entry.size, entry.offset, room);
    else
      length = std::max(length, entry.offset + entry.size);
    bundle.entries.push_back(std::move(entry));
  }
  return std::max(length, at);
}

llvm::Expected<Container> readBundle(const Blob &bytes) {
  Container bundle{.kind = ContainerKind::Bundle};
  KILN_ASSIGN(uint64_t length, readEntries(bytes.str(), bytes.size(), bundle));
  bundle.bytes = bytes.slice(bytes.str().take_front(length));
  return bundle;
}

/// Fills in all but the entries.
static llvm::Error readCompressedHeader(const Blob &bytes, Container &bundle) {
  StringRef all = bytes.str();
  KILN_ASSIGN(StringRef header, sliceOf(all, 0, 8, "its header"));
  Container::Compressed &info = *bundle.compressed;
  info.version = fieldAt<uint16_t>(header, 4);
  auto method = fieldAt<uint16_t>(header, 6);
  if (info.version < 1 || info.version > 3 || method > 1)
    return fail("it has version {0} and compression method {1}; kiln reads "
                "versions 1 to 3, with zlib (0) or zstd (1)",
                info.version, method);
  info.method = method ? Compression::Zstd : Compression::Zlib;
  size_t headerSize = compressedHeaderSize(info.version);
  KILN_ASSIGN(header, sliceOf(all, 0, headerSize, "its header"));
  auto size = [&](size_t index) -> uint64_t {
    return info.version == 3 ? fieldAt<uint64_t>(header, 8 + (8 * index))
                             : fieldAt<uint32_t>(header, 8 + (4 * index));
  };
  info.rawSize = size(info.version == 1 ? 0 : 1);
  info.hash = fieldAt<uint64_t>(header, headerSize - 8);
  // Version 1 does not say where it ends.
  uint64_t total = info.version == 1 ? all.size() : size(0);
  if (total < headerSize)
    return fail("it claims a size of {0} bytes", total);
  KILN_ASSIGN(StringRef stored, sliceOf(all, 0, total));
  bundle.bytes = bytes.slice(stored);
  info.payload = bytes.slice(stored.drop_front(headerSize));
  return llvm::Error::success();
}

/// Ends a bundle of version 1 where its stream does.
static void findEnd(Container &bundle) {
  Container::Compressed &info = *bundle.compressed;
  StringRef payload = info.payload.str();
  uint64_t length = 0;
  std::string problem = llvm::toString(
      compressedLength(info.method, payload, info.rawSize).moveInto(length));
  if (!problem.empty())
    for (ContainerEntry &entry : bundle.entries)
      entry.problem = problem;
  info.payload = info.payload.slice(payload.take_front(length));
  bundle.bytes =
      bundle.bytes.slice(bundle.bytes.str().drop_back(payload.size() - length));
}

llvm::Expected<Container> readCompressedBundle(const Blob &bytes) {
  // Room for a thousand entries; chips number a few dozen.
  constexpr uint64_t longestTable = 1 << 16;
  Container bundle{.kind = ContainerKind::Bundle,
                   .compressed = std::make_shared<Container::Compressed>()};
  KILN_TRY(readCompressedHeader(bytes, bundle));
  const Container::Compressed &info = *bundle.compressed;
  KILN_ASSIGN(std::string start,
              decompressStart(info.method, info.payload.str(),
                              std::min(info.rawSize, longestTable)));
  KILN_TRY(readEntries(start, info.rawSize, bundle).takeError());
  if (info.version == 1)
    findEnd(bundle);
  return bundle;
}

/// Keeps the header's version and method, which the file's runtime can read.
static llvm::Expected<std::string>
compressAgain(const Container::Compressed &old, StringRef plain) {
  std::string payload = compress(old.method, plain);
  if (old.version < 3 && outgrowsVersion2(plain, payload))
    return fail("the bundle outgrows version {0} of the compressed format",
                old.version);
  return withCompressedHeader(old.version, old.method, plain, payload);
}

/// Entries stay where they are for as long as they fit.
llvm::Expected<std::string> rebuildBundle(const Container &bundle,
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
    return compressAgain(*bundle.compressed, out);
  return out;
}

} // namespace kiln
