// What each kind of container provides, for finding and replacing images.
#pragma once

#include "Binary/Containers/Containers.h"
#include "Binary/Containers/Splice.h"

namespace kiln {

constexpr llvm::StringLiteral bundleMagic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr llvm::StringLiteral compressedBundleMagic = "CCOB";
constexpr llvm::StringRef fatbinMagic("\x50\xED\x55\xBA\1\0\x10\0", 8);
constexpr llvm::StringLiteral archiveMagic = "!<arch>\n";
constexpr llvm::StringLiteral elfMagic = "\177ELF";
constexpr llvm::StringLiteral gpuObjectMark = "#gpu.object<";

// Each takes the container that `bytes` starts with, and fills in its kind,
// bytes and entries. A bad entry gets a `problem`; offsets in messages count
// from the container's start.
llvm::Expected<Container> readArchive(const Blob &bytes);
llvm::Expected<Container> readHostElf(const Blob &bytes);
llvm::Expected<Container> readBundle(const Blob &bytes);
llvm::Expected<Container> readCompressedBundle(const Blob &bytes);
llvm::Expected<Container> readFatbin(const Blob &bytes);
llvm::Expected<Container> readOffloadBinary(const Blob &bytes);
llvm::Expected<Container> readIree(const Blob &bytes);
llvm::Expected<Container> readGpuBinaries(const Blob &bytes);

/// The new content of some entries, by index.
using Contents = std::map<size_t, std::string>;

// Each takes a container without problems, and keeps all else of it.
llvm::Expected<std::string> rebuildArchive(const Container &archive,
                                           const Contents &contents);
llvm::Expected<std::string> rebuildHostElf(const Container &file,
                                           const Splices &splices);
llvm::Expected<std::string> rebuildBundle(const Container &bundle,
                                          const Contents &contents);
std::string rebuildFatbin(const Container &fatbin, const Contents &contents);
llvm::Expected<std::string> rebuildOffloadBinary(const Container &binary,
                                                 const Contents &contents);

bool isIree(llvm::StringRef bytes);
/// The target in a bundle's entry ID; empty for the host's.
llvm::StringRef targetOfBundleId(llvm::StringRef id);
/// The bytes that the inside of an MLIR string stands for.
std::string unescapeMlirString(llvm::StringRef escaped);
/// The length of the ELF file that `bytes` starts with.
llvm::Expected<uint64_t> elfLength(llvm::StringRef bytes);

} // namespace kiln
