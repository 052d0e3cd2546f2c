// One reader for each kind of container. Each takes the container that `bytes`
// starts with, and fills in its kind, bytes and entries. A bad entry gets a
// `problem`; offsets in messages count from the container's start.
#pragma once

#include "Binary/Containers.h"

namespace kiln {

constexpr llvm::StringLiteral bundleMagic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr llvm::StringLiteral compressedBundleMagic = "CCOB";
constexpr llvm::StringRef fatbinMagic("\x50\xED\x55\xBA\1\0\x10\0", 8);
constexpr llvm::StringLiteral archiveMagic = "!<arch>\n";
constexpr llvm::StringLiteral elfMagic = "\177ELF";
constexpr llvm::StringLiteral gpuObjectMark = "#gpu.object<";

llvm::Expected<Container> readArchive(const Blob &bytes);
llvm::Expected<Container> readHostElf(const Blob &bytes);
llvm::Expected<Container> readBundle(const Blob &bytes);
llvm::Expected<Container> readCompressedBundle(const Blob &bytes);
llvm::Expected<Container> readFatbin(const Blob &bytes);
llvm::Expected<Container> readOffloadBinary(const Blob &bytes);
llvm::Expected<Container> readIree(const Blob &bytes);
llvm::Expected<Container> readGpuBinaries(const Blob &bytes);

bool isIree(llvm::StringRef bytes);
/// The target in a bundle's entry ID; empty for the host's.
llvm::StringRef targetOfBundleId(llvm::StringRef id);
/// The bytes that the inside of an MLIR string stands for.
std::string unescapeMlirString(llvm::StringRef escaped);
/// The length of the ELF file that `bytes` starts with.
llvm::Expected<uint64_t> elfLength(llvm::StringRef bytes);

} // namespace kiln
