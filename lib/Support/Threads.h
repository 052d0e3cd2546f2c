#pragma once

#include "Support/Files.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace kiln {

/// The cores that this process may use.
unsigned availableCores();

/// Calls `work` for each index below `count`, on at most `threads` threads,
/// the caller's included. No thread outlives the call, so `fork` stays safe.
void parallelFor(size_t count, unsigned threads,
                 llvm::function_ref<void(size_t)> work);

/// Changes in the child after each `fork`.
unsigned forkGeneration();

/// A descriptor that a forked child does not keep, so that the other end sees
/// this process go. The child must not destroy the objects that it inherits.
class PrivateDescriptor {
public:
  explicit PrivateDescriptor(Descriptor descriptor);
  PrivateDescriptor(const PrivateDescriptor &) = delete;
  PrivateDescriptor &operator=(const PrivateDescriptor &) = delete;
  ~PrivateDescriptor();

  int get() const { return descriptor.get(); }

private:
  Descriptor descriptor;
};

} // namespace kiln
