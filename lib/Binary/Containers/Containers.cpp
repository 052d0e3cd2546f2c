// What can be asked of containers and images once they are found.

#include "Binary/ByteReader.h"
#include "Binary/Containers/ContainerFormats.h"
#include "Binary/Detect.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MD5.h"

using llvm::StringRef;

namespace kiln {

StringRef containerName(ContainerKind kind) {
  constexpr StringRef names[] = {
      "archive",        "ELF file",        "bundle",    "fatbin",
      "offload binary", "IREE executable", "gpu.binary"};
  return names[static_cast<size_t>(kind)];
}

StringRef containerKey(ContainerKind kind) {
  constexpr StringRef keys[] = {"archive", "elf",  "bundle", "fatbin",
                                "offload", "iree", "mlir"};
  return keys[static_cast<size_t>(kind)];
}

const ContainerEntry &Place::entry() const { return container->entries[index]; }

llvm::Expected<Blob> Container::content() const {
  if (!compressed)
    return bytes;
  std::scoped_lock lock(compressed->mutex);
  std::shared_ptr<const Blob> plain = compressed->content.lock();
  if (!plain) {
    KILN_ASSIGN(Blob expanded,
                decompress(compressed->method, compressed->payload.str(),
                           compressed->rawSize));
    // LLVM's zstd frames have no checksum, so damage may decode.
    if (llvm::MD5::hash(llvm::arrayRefFromStringRef(expanded.str())).low() !=
        compressed->hash)
      return fail("the compressed bundle is damaged: its hash does not match");
    compressed->content = plain = std::make_shared<Blob>(std::move(expanded));
  }
  return Blob(plain, plain->str());
}

llvm::Expected<Blob> Container::load(size_t index) const {
  const ContainerEntry &entry = entries[index];
  if (!entry.problem.empty())
    return fail("{0}", entry.problem);
  KILN_ASSIGN(Blob all, content());
  KILN_ASSIGN(StringRef stored, sliceOf(all.str(), entry.offset, entry.size));
  if (kind == ContainerKind::GpuBinary)
    return Blob(unescapeMlirString(stored));
  if (entry.compression == Compression::None)
    return all.slice(stored);
  return decompress(entry.compression, stored, entry.rawSize);
}

llvm::Expected<Artifact> FoundImage::load() const {
  Blob content = bytes.value_or(Blob());
  if (!bytes) {
    KILN_ASSIGN(content, place.container->load(place.index));
  }
  // PTX goes as it is: `detect` would change its line ends.
  if (format == Format::Ptx)
    return Artifact{format, content.slice(content.str().rtrim('\0'))};
  return Artifact{detectBinary(content.str()).value_or(Format::Unknown),
                  content};
}

std::vector<Place> FoundImage::chain() const {
  std::vector<Place> places;
  for (Place at = place; at.container; at = Place(at.container->parent))
    places.push_back(at);
  std::ranges::reverse(places);
  return places;
}

Compression FoundImage::compression() const {
  if (!place.container)
    return Compression::None;
  return place.container->compressed ? place.container->compressed->method
                                     : place.entry().compression;
}

std::string FoundImage::describe() const {
  bool inCompressed = place.container && place.container->compressed;
  return text("image {0} ({1}{2}{3}at offset {4})", number, printable(targetId),
              targetId.empty() ? "" : ", ",
              inCompressed ? "in the compressed bundle " : "", fileOffset);
}

llvm::Expected<StringRef> binaryAt(const void *start) {
  constexpr size_t unbounded = size_t(1) << 40;
  const auto *first = static_cast<const char *>(start);
  // Text may end before a magic number would.
  StringRef head(first, ::strnlen(first, bundleMagic.size()));
  Blob rest(nullptr, {first, unbounded});
  if (head.starts_with(elfMagic)) {
    KILN_ASSIGN(uint64_t length, elfLength(rest.str()));
    return StringRef(first, length);
  }
  auto *read = readBundle;
  if (head.starts_with(compressedBundleMagic))
    read = readCompressedBundle;
  else if (head.starts_with(fatbinMagic.take_front(4)))
    read = readFatbin;
  else if (head != bundleMagic)
    return StringRef(first);
  KILN_ASSIGN(Container container, read(rest));
  return container.bytes.str();
}

} // namespace kiln
