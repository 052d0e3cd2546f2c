#include "Binary/Containers/Splice.h"

#include "llvm/Support/MathExtras.h"

using llvm::StringRef;

namespace kiln {

static uint64_t growthOf(const Splice &splice) {
  return splice.grows() ? llvm::alignTo(splice.bytes.size() - splice.oldSize,
                                        splice.alignment)
                        : 0;
}

uint64_t offsetAfter(llvm::ArrayRef<Splice> splices, uint64_t offset) {
  uint64_t moved = offset;
  for (const Splice &splice : splices)
    if (offset >= splice.offset + splice.oldSize)
      moved += growthOf(splice);
  return moved;
}

std::string applySplices(StringRef bytes, llvm::ArrayRef<Splice> splices) {
  std::string out;
  uint64_t copied = 0;
  for (const Splice &splice : splices) {
    out += bytes.slice(copied, splice.offset);
    out += splice.bytes.str();
    copied = splice.offset + splice.oldSize;
    if (copied < bytes.size())
      out.resize(offsetAfter(splices, copied));
  }
  return out.append(bytes.substr(copied));
}

} // namespace kiln
