// Walks from a file through its containers to the device images.

#include "Binary/ByteReader.h"
#include "Binary/Containers/ContainerFormats.h"
#include "Binary/Containers/Packages.h"
#include "Binary/Detect.h"
#include "Support/Text.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/BinaryFormat/ELF.h"

using llvm::StringRef;

namespace kiln {
namespace {

/// In entries. A failed attempt may have read far, so their number is limited.
constexpr uint64_t costOfFailure = 250;

struct Reader {
  ContainerKind kind;
  llvm::Expected<Container> (*read)(const Blob &);
};

/// The content of one entry, or of the file.
struct Region {
  Blob bytes;
  Place place;
  uint64_t fileOffset = 0;
  unsigned depth = 0;
  /// The bytes were decoded, so their offsets are not the file's.
  bool decoded = false;

  uint64_t inFile(uint64_t offset) const {
    return decoded ? fileOffset : fileOffset + offset;
  }
  Blob from(uint64_t offset) const {
    return bytes.slice(bytes.str().substr(offset));
  }
};

/// An error from one of these means that a limit was passed, and ends the walk.
class Walker {
public:
  explicit Walker(uint64_t fileSize) : fileSize(fileSize) {}

  /// Returns false if `region` is of no known kind.
  llvm::Expected<bool> visit(const Region &region);
  /// Looks for containers and images among other data. With `packed`, there
  /// should be only zeros between the containers.
  llvm::Error scan(const Region &region, bool packed);
  llvm::Error enter(const Region &region, uint64_t offset, Container container);
  llvm::Error addImage(const Region &region, uint64_t offset, const Blob &bytes,
                       Format format);

  FoundImages found;

private:
  llvm::Error visitEntry(Region inner);
  llvm::Expected<uint64_t> takeContainer(const Region &region, uint64_t offset,
                                         Reader reader, bool expected);
  llvm::Expected<uint64_t> takeLooseImage(const Region &region,
                                          uint64_t offset);
  llvm::Error add(FoundImage image);
  llvm::Error spend(uint64_t bytes, uint64_t entries, uint64_t offset);
  void report(std::string message) {
    found.problems.push_back({.message = std::move(message)});
  }

  uint64_t fileSize;
  uint64_t bytesSpent = 0;
  uint64_t entriesSpent = 0;
  llvm::StringMap<std::optional<Target>> targets;
};

} // namespace

/// For the containers that can lie anywhere.
static std::optional<Reader> packageReader(StringRef bytes) {
  if (bytes.starts_with(bundleMagic))
    return Reader{ContainerKind::Bundle, readBundle};
  if (bytes.starts_with(compressedBundleMagic))
    return Reader{ContainerKind::Bundle, readCompressedBundle};
  if (bytes.starts_with(fatbinMagic))
    return Reader{ContainerKind::Fatbin, readFatbin};
  if (bytes.starts_with(offloadMagic))
    return Reader{ContainerKind::OffloadBinary, readOffloadBinary};
  return std::nullopt;
}

static std::optional<Reader> fileReader(StringRef bytes) {
  if (bytes.starts_with(archiveMagic))
    return Reader{ContainerKind::Archive, readArchive};
  if (bytes.starts_with(elfMagic))
    return Reader{ContainerKind::HostElf, readHostElf};
  if (isIree(bytes))
    return Reader{ContainerKind::Iree, readIree};
  return std::nullopt;
}

/// Unknown unless `bytes` starts with a code object, AMD object or cubin.
static Format deviceElfFormat(StringRef bytes) {
  Format format = detectBinary(bytes).value_or(Format::Unknown);
  return infoOf(format).vendor ? format : Format::Unknown;
}

static bool holdsOnlyContainers(StringRef section) {
  return section.starts_with(".hip_fatbin") ||
         section.starts_with(".nv_fatbin") || section == "__nv_relfatbin" ||
         section == ".llvm.offloading";
}

llvm::Error Walker::spend(uint64_t bytes, uint64_t entries, uint64_t offset) {
  bytesSpent = llvm::SaturatingAdd(bytesSpent, bytes);
  entriesSpent += entries;
  if (entriesSpent > limits::entries)
    return fail("at offset {0}, the file has more than {1} entries, which is "
                "the limit",
                offset, limits::entries);
  if (bytesSpent > limits::expandedBytes(fileSize))
    return fail("at offset {0}, the contents expand to more than {1}, which is "
                "the limit for a file of {2}",
                offset, humanSize(limits::expandedBytes(fileSize)),
                humanSize(fileSize));
  return llvm::Error::success();
}

llvm::Error Walker::add(FoundImage image) {
  auto [known, isNew] = targets.try_emplace(image.targetId);
  // Looking for a likely spelling of each of many unknown names takes long.
  constexpr size_t mostTargets = 1000;
  if (isNew && targets.size() < mostTargets)
    known->second = llvm::expectedToOptional(Target::parse(image.targetId));
  image.target = known->second;
  if (image.target)
    image.targetId = image.target->id();
  image.number = found.images.size();
  found.images.push_back(std::move(image));
  // Most images are entries, and those have been counted.
  const FoundImage &added = found.images.back();
  return spend(0, added.offset ? 1 : 0, added.fileOffset);
}

/// Names a chip that kiln does not know, too.
static std::string ownTargetId(const Artifact &image) {
  if (image.format == Format::Ptx)
    return findDirective(image.bytes.str(), ".target")
        .value_or("")
        .split(',')
        .first.take_front(64)
        .str();
  auto target = llvm::expectedToOptional(declaredTarget(image));
  return target && *target ? (*target)->id() : "";
}

llvm::Error Walker::addImage(const Region &region, uint64_t offset,
                             const Blob &bytes, Format format) {
  FoundImage image{.place = region.place,
                   .offset = offset,
                   .fileOffset = region.inFile(offset),
                   .size = bytes.size(),
                   .format = format,
                   .bytes = bytes};
  const Container *container = region.place.container.get();
  if (container)
    image.targetId = region.place.entry().targetId;
  // A gpu.binary names the chip without its features.
  if (image.targetId.empty() || container->kind == ContainerKind::GpuBinary)
    if (std::string own = ownTargetId({format, bytes}); !own.empty())
      image.targetId = std::move(own);
  return add(std::move(image));
}

llvm::Error Walker::visitEntry(Region inner) {
  const Container &container = *inner.place.container;
  const ContainerEntry &entry = inner.place.entry();
  bool inHostFile = container.kind == ContainerKind::Archive ||
                    container.kind == ContainerKind::HostElf;
  bool isImage = !entry.targetId.empty() || !inHostFile;
  if (container.kind == ContainerKind::Bundle)
    isImage = !entry.targetId.empty();
  if (!entry.problem.empty() && entry.targetId.empty()) {
    report(text("cannot read the entry {0}at offset {1} of the {2} at offset "
                "{3}: {4}",
                entry.id.empty() ? "" : "'" + printable(entry.id) + "' ",
                entry.offset, containerName(container.kind),
                container.fileOffset, entry.problem));
    return llvm::Error::success();
  }
  bool isCompressed = entry.compression != Compression::None;
  uint64_t size = isCompressed ? entry.rawSize : entry.size;
  if (entry.problem.empty())
    KILN_TRY(spend(size, 0, inner.fileOffset));
  if (!entry.problem.empty() || isCompressed || container.compressed)
    return !isImage ? llvm::Error::success()
                    : add({.place = inner.place,
                           .fileOffset = inner.fileOffset,
                           .size = entry.problem.empty() ? size : 0,
                           .targetId = entry.targetId,
                           .format = entry.format});

  KILN_ASSIGN(inner.bytes, container.load(inner.place.index));
  if (container.kind == ContainerKind::HostElf && !isImage)
    return scan(inner, holdsOnlyContainers(entry.id));
  KILN_ASSIGN(bool known, visit(inner));
  if (known || !isImage)
    return llvm::Error::success();
  Format format = entry.format == Format::Ptx ? Format::Ptx
                                              : detect(inner.bytes, "").format;
  if (format != Format::Ptx && format != Format::LlvmBitcode)
    format = entry.format;
  return addImage(inner, 0, inner.bytes, format);
}

llvm::Error Walker::enter(const Region &region, uint64_t offset,
                          Container container) {
  container.parent = region.place;
  container.offset = offset;
  container.fileOffset = region.inFile(offset);
  if (region.depth >= limits::nesting)
    return fail("the {0} at offset {1} is nested more than {2} deep, which is "
                "the limit",
                containerName(container.kind), container.fileOffset,
                limits::nesting);
  // A large archive has more sections than the limit on entries.
  bool areSections = container.kind == ContainerKind::HostElf;
  KILN_TRY(spend(container.compressed ? container.compressed->rawSize : 0,
                 areSections ? 1 : container.entries.size() + 1,
                 container.fileOffset));
  if (areSections)
    KILN_TRY(spend(container.entries.size() * sizeof(ContainerEntry), 0,
                   container.fileOffset));
  auto shared = std::make_shared<const Container>(std::move(container));
  bool keepsOffsets = !region.decoded && !shared->compressed;
  for (auto [index, entry] : llvm::enumerate(shared->entries))
    KILN_TRY(visitEntry(
        {.place = {shared, index},
         .fileOffset = shared->fileOffset + (keepsOffsets ? entry.offset : 0),
         .depth = region.depth + 1,
         .decoded =
             !keepsOffsets || shared->kind == ContainerKind::GpuBinary}));
  return llvm::Error::success();
}

/// Returns its length, or 0 if it cannot be read. That is an error only if a
/// container is `expected`, since programs hold magic numbers as constants.
llvm::Expected<uint64_t> Walker::takeContainer(const Region &region,
                                               uint64_t offset, Reader reader,
                                               bool expected) {
  llvm::Expected<Container> container = reader.read(region.from(offset));
  if (!container) {
    std::string cause = llvm::toString(container.takeError());
    if (expected)
      report(text("the {0} at offset {1} is truncated or damaged: {2}",
                  containerName(reader.kind), region.inFile(offset), cause));
    KILN_TRY(spend(0, costOfFailure, region.inFile(offset)));
    return 0;
  }
  if (!expected && llvm::none_of(container->entries, [](const auto &entry) {
        return entry.problem.empty();
      })) {
    KILN_TRY(spend(container->compressed ? container->compressed->rawSize : 0,
                   container->entries.size(), region.inFile(offset)));
    return 0;
  }
  uint64_t length = container->bytes.size();
  KILN_TRY(enter(region, offset, std::move(*container)));
  return length;
}

llvm::Expected<uint64_t> Walker::takeLooseImage(const Region &region,
                                                uint64_t offset) {
  Blob rest = region.from(offset);
  Format format = deviceElfFormat(rest.str());
  if (format == Format::Unknown)
    return 0;
  std::optional<uint64_t> length =
      llvm::expectedToOptional(elfLength(rest.str()));
  KILN_TRY(spend(0, length ? 0 : costOfFailure, region.inFile(offset)));
  if (length)
    KILN_TRY(addImage(region, offset,
                      rest.slice(rest.str().take_front(*length)), format));
  return length.value_or(0);
}

constexpr StringRef looseMagics[] = {bundleMagic, compressedBundleMagic,
                                     fatbinMagic, offloadMagic, elfMagic};

/// The next offset at which a magic number may start. Libraries have tens of
/// megabytes of tables, so this tests many offsets at once.
static size_t nextCandidate(StringRef bytes, size_t offset) {
  using Lanes = char __attribute__((vector_size(16)));
  auto startsOne = [&] {
    StringRef start = bytes.substr(offset, 4);
    return llvm::any_of(looseMagics, [&](StringRef magic) {
      return magic.take_front(4) == start;
    });
  };
  while (offset < bytes.size()) {
    for (; offset + sizeof(Lanes) + 3 <= bytes.size();
         offset += sizeof(Lanes)) {
      Lanes first;
      Lanes fourth;
      std::memcpy(&first, bytes.data() + offset, sizeof first);
      std::memcpy(&fourth, bytes.data() + offset + 3, sizeof fourth);
      Lanes found = {};
#pragma unroll
      for (StringRef magic : looseMagics)
        found |= (first == magic.data()[0]) & (fourth == magic.data()[3]);
      if (llvm::bit_cast<__uint128_t>(found) != 0)
        break;
    }
    for (size_t end = offset + sizeof(Lanes); offset < end; ++offset)
      if (startsOne())
        return offset;
  }
  return bytes.size();
}

llvm::Error Walker::scan(const Region &region, bool packed) {
  StringRef bytes = region.bytes.str();
  // After damage, what is skipped has been reported already.
  bool inStep = packed;
  for (size_t at = 0; at < bytes.size();) {
    at = inStep ? bytes.find_first_not_of('\0', at) : nextCandidate(bytes, at);
    if (at >= bytes.size())
      break;
    uint64_t length = 0;
    if (std::optional<Reader> reader = packageReader(bytes.substr(at))) {
      KILN_ASSIGN(length, takeContainer(region, at, *reader, inStep));
    } else if (inStep || !packed) {
      KILN_ASSIGN(length, takeLooseImage(region, at));
      if (inStep && !length)
        report(text("a bundle, fatbin or offload binary should start at offset "
                    "{0}, but none does",
                    region.inFile(at)));
    }
    inStep = packed && length;
    at += std::max<uint64_t>(length, 1);
  }
  return llvm::Error::success();
}

llvm::Expected<bool> Walker::visit(const Region &region) {
  StringRef bytes = region.bytes.str();
  if (Format format = deviceElfFormat(bytes); format != Format::Unknown) {
    KILN_TRY(addImage(region, 0, region.bytes, format));
  } else if (packageReader(bytes)) {
    KILN_TRY(scan(region, /*packed=*/true));
  } else if (std::optional<Reader> reader = fileReader(bytes)) {
    KILN_ASSIGN(uint64_t length, takeContainer(region, 0, *reader, true));
    // A truncated library has lost its section table, but not all its images.
    if (!length && reader->kind == ContainerKind::HostElf)
      KILN_TRY(scan(region, /*packed=*/false));
  } else {
    return false;
  }
  return true;
}

static llvm::Error visitOther(Walker &walker, const Region &file,
                              StringRef name) {
  if (file.bytes.str().starts_with("!<thin>\n"))
    return fail("this is a thin archive, which only names its members; open "
                "those instead");
  Artifact content = detect(file.bytes, name);
  if (content.format == Format::Ptx)
    return walker.addImage(file, 0, content.bytes, Format::Ptx);
  bool mayBeMlir = isMlir(content.format) || content.format == Format::Unknown;
  if (mayBeMlir && content.bytes.str().contains(gpuObjectMark)) {
    KILN_ASSIGN(Container objects, readGpuBinaries(content.bytes));
    return walker.enter(file, 0, std::move(objects));
  }
  if (content.format != Format::Unknown)
    return fail("this is {0}, not a GPU binary; compile it first",
                infoOf(content.format).description);
  // Such as an IREE module, or a library for another system.
  KILN_TRY(walker.scan(file, /*packed=*/false));
  if (walker.found.images.empty() && walker.found.problems.empty())
    return fail("not a GPU binary, nor a file that holds one: the bytes at "
                "offset 0 are of no known format");
  return llvm::Error::success();
}

llvm::Expected<FoundImages> findImages(const Blob &file, StringRef name) {
  if (file.empty())
    return fail("the file is empty");
  Walker walker(file.size());
  KILN_ASSIGN(bool known, walker.visit({file}));
  if (!known)
    KILN_TRY(visitOther(walker, {file}, name));
  return std::move(walker.found);
}

} // namespace kiln
