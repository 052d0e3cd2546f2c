#pragma once

#include "Support/Files.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <mutex>

namespace kiln {

/// The cores that this process may use.
unsigned availableCores();

/// Calls `work` for each index below `count`, on at most `threads` threads,
/// the caller's included. No thread outlives the call, so `fork` stays safe.
/// If one runs out of memory, the caller gets that exception.
void parallelFor(size_t count, unsigned threads,
                 llvm::function_ref<void(size_t)> work);

/// Changes in the child after each `fork`.
unsigned forkGeneration();

/// A recursive mutex that no other thread holds at the moment of a `fork`,
/// which waits for that. So a child finds it free, and its data whole.
class ForkSafeMutex {
public:
  void lock();
  void unlock();

private:
  std::recursive_mutex mutex;
};

/// One lock for the whole process, with the same promise, to hold for a moment.
/// A `fork` that is still waiting does not delay it.
std::unique_lock<std::mutex> holdOffFork();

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
