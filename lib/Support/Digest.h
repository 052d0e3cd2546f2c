#pragma once

#include "llvm/ADT/StringRef.h"

#include <array>
#include <string>

namespace kiln {

/// A BLAKE3 hash.
struct Digest {
  std::array<uint8_t, 32> bytes{};

  static Digest of(llvm::StringRef data);
  llvm::StringRef str() const {
    return {reinterpret_cast<const char *>(bytes.data()), bytes.size()};
  }
  std::string hex() const;
  auto operator<=>(const Digest &) const = default;
};

} // namespace kiln
