#pragma once

#include "Emulator/Pages.h"
#include "Target/Emulator.h"

#include <map>
#include <mutex>

namespace kiln::emulator {

/// Which bits of a GPU's fresh allocations have been written, across launches.
/// All other memory counts as written. Thread-safe.
class WrittenMemory {
public:
  /// False if there is no memory for it.
  bool add(Region region);
  void remove(const void *start);
  void noteCopy(Region to, const void *from);

  /// A byte for each of those from `address` to the end of its allocation, with
  /// ones where that has been written. Null if all of it has been.
  uint8_t *masksAt(uint64_t address);

private:
  struct Allocation {
    uint64_t size;
    Pages masks;
  };
  std::recursive_mutex mutex;
  std::map<uint64_t, Allocation> allocations;
};

} // namespace kiln::emulator
