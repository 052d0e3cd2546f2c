#include "Support/Digest.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"

namespace kiln {

Digest Digest::of(llvm::StringRef data) {
  return {llvm::BLAKE3::hash(llvm::arrayRefFromStringRef(data))};
}

std::string Digest::hex() const {
  return llvm::toHex(bytes, /*LowerCase=*/true);
}

} // namespace kiln
