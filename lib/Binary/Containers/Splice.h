#pragma once

#include "Support/Blob.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"

#include <map>

namespace kiln {

/// New bytes for a package or an image inside an entry.
struct Splice {
  uint64_t offset;
  uint64_t oldSize;
  Blob bytes;
  /// What follows it may move by multiples of this.
  uint64_t alignment = 8;

  bool grows() const { return bytes.size() > oldSize; }
  /// Puts the new bytes, and then zeros, over the old ones.
  void overwrite(char *entry) const {
    std::fill_n(entry + offset, oldSize, 0);
    llvm::copy(bytes.str(), entry + offset);
  }
};
/// By the index of their entry, and in the order of their offsets.
using Splices = std::map<size_t, std::vector<Splice>>;

/// `bytes` with the splices made; what follows a longer one moves.
std::string applySplices(llvm::StringRef bytes, llvm::ArrayRef<Splice> splices);
/// Where the byte at `offset` is after `applySplices`.
uint64_t offsetAfter(llvm::ArrayRef<Splice> splices, uint64_t offset);

} // namespace kiln
