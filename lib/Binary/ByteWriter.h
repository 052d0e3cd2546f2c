#pragma once

#include "llvm/Support/Compression.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/MathExtras.h"

#include <string>

namespace kiln {

/// Appends little-endian fields.
struct ByteWriter {
  template <typename Integer>
  void put(std::type_identity_t<Integer> value) {
    bytes.resize(bytes.size() + sizeof value);
    llvm::support::endian::write<Integer>(&bytes[bytes.size() - sizeof value],
                                          value, llvm::endianness::little);
  }
  void padTo(size_t alignment) {
    bytes.resize(llvm::alignTo(bytes.size(), alignment));
  }

  std::string bytes;
};

inline std::string compressWithZstd(llvm::StringRef bytes) {
  llvm::SmallVector<uint8_t, 0> compressed;
  llvm::compression::zstd::compress({bytes.bytes_begin(), bytes.bytes_end()},
                                    compressed);
  return {compressed.begin(), compressed.end()};
}

} // namespace kiln
