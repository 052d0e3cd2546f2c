// The host's part of `malloc` in a kernel. The device library (ockl's dm.cl)
// keeps the books, and cuts small blocks out of slabs. It asks the host for
// each slab, and for each block of more than 3072 bytes.
#pragma once

#include "Emulator/AddressSpace.h"
#include "Emulator/Pages.h"

#include <map>
#include <mutex>

namespace kiln::emulator {

/// One to a GPU, since a block outlives its launch. Thread-safe.
class Heap {
public:
  /// What `hidden_heap_v1` points to.
  llvm::Expected<AddressSpace::Range> books();

  /// 0 if there is no memory.
  uint64_t allocate(uint64_t size);
  /// False unless a block starts at `address`.
  bool free(uint64_t address);
  /// Gives up the addresses of freed blocks. No launch may be running.
  void forgetFreed();

  /// The result stays valid until `forgetFreed`.
  const AddressSpace::Range *find(uint64_t address) const;
  /// The block, live or freed, that `address` is in or just after.
  std::optional<AddressSpace::Range> blockNear(uint64_t address) const;

private:
  struct Block {
    Pages pages;
    AddressSpace::Range range;
    bool isFreed = false;
  };
  const Block *lastUpTo(uint64_t address) const;

  mutable std::mutex mutex;
  Pages bookPages;
  std::map<uint64_t, Block> blocks;
  std::vector<uint64_t> freed;
};

} // namespace kiln::emulator
