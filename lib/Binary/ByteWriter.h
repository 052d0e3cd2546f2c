#pragma once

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

} // namespace kiln
