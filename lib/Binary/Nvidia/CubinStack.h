#pragma once

#include "Binary/Elf.h"

#include "llvm/ADT/DenseSet.h"

namespace kiln {

/// Finds recursion and `alloca` in a linked cubin for sm_70 or later.
class CubinStacks {
public:
  CubinStacks(const Elf &elf, unsigned sm);

  /// Whether `kernel` can take more stack than the `stated` bytes. Unset if
  /// its code could not be read.
  std::optional<bool> canOutgrow(const Elf::Symbol &kernel,
                                 uint64_t stated) const;

private:
  void spreadToCallers(const Elf &elf);

  // Both go by the index of a code section.
  llvm::DenseSet<uint64_t> unbounded;
  llvm::DenseMap<uint64_t, uint64_t> largestFrame;
};

} // namespace kiln
