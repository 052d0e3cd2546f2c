#pragma once

#include "Support/Blob.h"
#include "Support/Diagnostic.h"

namespace kiln {

enum class Compression : uint8_t { None, Zlib, Zstd, Lz4 };
llvm::StringRef compressionName(Compression method);

std::string compress(Compression method, llvm::StringRef bytes);

/// The most that one compressed bundle or entry may expand to.
constexpr uint64_t largestExpansion = uint64_t(8) << 30;

/// Fails unless `stored` expands to exactly `size` bytes.
llvm::Expected<Blob> decompress(Compression method, llvm::StringRef stored,
                                uint64_t size);

/// Up to `size` bytes from the start of a zlib or zstd stream.
llvm::Expected<std::string>
decompressStart(Compression method, llvm::StringRef stored, uint64_t size);

/// The length of the zlib or zstd stream that `stored` starts with.
llvm::Expected<uint64_t>
compressedLength(Compression method, llvm::StringRef stored, uint64_t rawSize);

} // namespace kiln
