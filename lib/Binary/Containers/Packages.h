// Containers that carry device images to a runtime or a linker.
#pragma once

#include "Job/Artifact.h"

namespace kiln {

struct PackedImage {
  Target target;
  Artifact code;
};

/// A HIP offload bundle of code objects, each aligned to 4096 bytes.
std::string writeBundle(llvm::ArrayRef<PackedImage> images, bool compress);

/// An NVIDIA fatbin of cubins and PTX.
std::string writeFatbin(llvm::ArrayRef<PackedImage> images, bool compress);

/// LLVM offload binaries, one after the other.
std::string writeOffloadBinaries(llvm::ArrayRef<PackedImage> images);

struct OffloadImage {
  std::string triple;
  /// May be empty.
  std::string arch;
  Blob bytes;
  bool isOpenMp = false;
};
llvm::Expected<std::vector<OffloadImage>> readOffloadBinaries(const Blob &file);

constexpr llvm::StringLiteral offloadMagic = "\x10\xFF\x10\xAD";

} // namespace kiln
