// Finds the device images in any file, and where each of them sits.
#pragma once

#include "Binary/Containers/Compression.h"
#include "Job/Artifact.h"

#include <mutex>

namespace kiln {

/// Limits on one file. docs/binaries.md states them.
namespace limits {
constexpr unsigned nesting = 8;
constexpr uint64_t entries = 250'000;
constexpr uint64_t kernels(uint64_t fileSize) {
  return 200'000 + (fileSize / 64);
}
/// All images of a file together, decompressed.
constexpr uint64_t expandedBytes(uint64_t fileSize) {
  return (uint64_t(256) << 20) + (500 * fileSize);
}
} // namespace limits

enum class ContainerKind : uint8_t {
  Archive,
  /// An object, program or shared library. Its entries are its data sections.
  HostElf,
  Bundle,
  Fatbin,
  OffloadBinary,
  Iree,
  /// MLIR. Its entries are the objects of its gpu.binary operations.
  GpuBinary,
};
/// "archive", "bundle" and so on.
llvm::StringRef containerName(ContainerKind kind);
/// As the report has it.
llvm::StringRef containerKey(ContainerKind kind);

struct ContainerEntry {
  /// A bundle's entry ID, an offload binary's triple, or the name of a section,
  /// member or gpu.binary.
  std::string id;
  /// Where its stored bytes are in the container's `content`.
  uint64_t offset = 0;
  uint64_t size = 0;
  /// A fatbin entry's header, which is just before `offset`.
  uint64_t headerSize = 0;
  /// Fatbins compress entry by entry.
  Compression compression = Compression::None;
  uint64_t rawSize = 0;
  /// What the container says that it holds. A host entry has no target.
  std::string targetId;
  Format format = Format::Unknown;
  bool isOpenMp = false;
  /// PTX that is to be compiled for a device link, as nvcc's -rdc leaves it.
  bool isRelocatablePtx = false;
  /// Why it cannot be read; empty if it can.
  std::string problem;
};

struct Container;

/// An entry of a container, or the file itself if `container` is null.
struct Place {
  std::shared_ptr<const Container> container;
  size_t index = 0;

  const ContainerEntry &entry() const;
};

struct Container {
  ContainerKind kind = ContainerKind::Bundle;
  /// The entry that holds it, and where in that entry it starts.
  Place parent;
  uint64_t offset = 0;
  /// Inside a gpu.binary, this is where the string starts.
  uint64_t fileOffset = 0;
  /// As stored, from its first byte to its last.
  Blob bytes;
  /// All of them, also those without device code.
  std::vector<ContainerEntry> entries;

  /// Bundles are compressed as a whole.
  struct Compressed {
    Compression method;
    /// Of the "CCOB" header.
    unsigned version;
    Blob payload;
    uint64_t rawSize;
    uint64_t hash;
    /// Shared for as long as someone holds a slice of it.
    std::weak_ptr<const Blob> content;
    std::mutex mutex;
  };
  std::shared_ptr<Compressed> compressed;

  /// `bytes`, decompressed. Thread-safe.
  llvm::Expected<Blob> content() const;
  /// What an entry holds, decompressed.
  llvm::Expected<Blob> load(size_t index) const;
};

struct FoundImage {
  /// Its position in the file, from 0: what `--image` selects.
  size_t number = 0;
  /// The innermost entry around it; `container->parent` leads outwards.
  Place place;
  /// Where it starts in that entry. Not 0 only for an image that lies among
  /// other data, as in .rodata.
  uint64_t offset = 0;
  /// Of its stored bytes, or of the compressed bundle that holds it.
  uint64_t fileOffset = 0;
  /// Decompressed.
  uint64_t size = 0;
  /// As its container names it, which is what a runtime goes by, else as it
  /// does itself. May be empty.
  std::string targetId;
  /// Unset for a chip that kiln does not know.
  std::optional<Target> target;
  /// For a compressed image this is the container's word; `load` has the truth.
  Format format = Format::Unknown;
  /// Set unless it has to be decompressed, or is damaged.
  std::optional<Blob> bytes;

  /// Thread-safe. PTX comes without its terminator.
  llvm::Expected<Artifact> load() const;
  /// The entries around it, outermost first.
  std::vector<Place> chain() const;
  Compression compression() const;
  /// "image 3 (gfx90a, at offset 4096)".
  std::string describe() const;
};

struct FoundImages {
  std::vector<FoundImage> images;
  /// Errors about the parts that could not be read. They name no file.
  std::vector<Diagnostic> problems;
};

/// Decompresses no more than the tables of compressed bundles. Fails if the
/// file is of no known kind or is past a limit. `name` helps to recognise text.
llvm::Expected<FoundImages> findImages(const Blob &file,
                                       llvm::StringRef name = "");

/// The bytes of the bundle, fatbin, ELF file or terminated text at `start`, for
/// interfaces that pass no size. Its headers have to be trusted.
llvm::Expected<llvm::StringRef> binaryAt(const void *start);

} // namespace kiln
