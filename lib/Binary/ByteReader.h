#pragma once

#include "Support/Diagnostic.h"

#include "llvm/Support/Endian.h"

namespace kiln {

/// A view into `bytes`. `what` is the subject of the error.
inline llvm::Expected<llvm::StringRef> sliceOf(llvm::StringRef bytes,
                                               uint64_t offset, uint64_t size,
                                               llvm::StringRef what = "it") {
  // Both numbers come from the file, so their sum could wrap around.
  if (offset > bytes.size() || size > bytes.size() - offset)
    return fail("{0} needs {1} bytes at offset {2}, but there are only {3} in "
                "all",
                what, size, offset, bytes.size());
  return bytes.substr(offset, size);
}

/// A little-endian field of a slice that is known to be long enough.
template <typename Integer>
Integer fieldAt(llvm::StringRef bytes, size_t offset) {
  return llvm::support::endian::read<Integer>(bytes.data() + offset,
                                              llvm::endianness::little);
}

} // namespace kiln
