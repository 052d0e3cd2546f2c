// MLIR's calls do not say whose memory an address is, so this keeps track.
#pragma once

#include "Runtime/Device.h"

#include <map>

namespace kiln::runner {

class Memory {
public:
  explicit Memory(Device &device) : device(device) {}

  /// With `isForHost`, the host may use it too.
  llvm::Expected<Address> allocate(uint64_t size, bool isForHost);
  llvm::Error free(Address start);
  llvm::Error copy(Address to, Address from, size_t size);

  /// Lets kernels use the host's memory.
  llvm::Error share(Span memory);
  llvm::Error withdraw(Address start);

  /// The emulator works in the host's memory itself. A GPU gets a copy of the
  /// shared memory that `address` is in, whose address this returns.
  llvm::Expected<Address> lend(Address address);
  /// Copies back what was lent.
  llvm::Error takeBack();

private:
  struct Shared {
    Span host;
    Address copy = 0;
    bool isLent = false;
    /// It is from `allocate`.
    std::vector<uint64_t> storage;
  };

  bool isOnDevice(Address address) const;

  Device &device;
  // Both by their starts.
  std::map<Address, Span> allocations;
  std::map<Address, Shared> shared;
};

} // namespace kiln::runner
