#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kiln::emulator {

class Heap;

/// The global memory that one launch may touch.
class AddressSpace {
public:
  enum Owner : uint8_t {
    Program,
    /// The blocks and books of `malloc` in kernels.
    Allocator,
    /// A buffer for calls to the host, which goes with its launch.
    Host,
    /// The same, for a grid's barrier.
    Grid
  };
  struct Range {
    uint64_t start = 0;
    uint64_t size = 0;
    bool writable = true;
    const char *name = "buffer";
    Owner owner = Program;

    bool holds(uint64_t address, uint64_t bytes) const {
      return address - start < size && bytes <= size - (address - start);
    }
  };

  AddressSpace() = default;
  /// `heap` has the blocks that come and go while the launch runs.
  explicit AddressSpace(std::vector<Range> ranges, const Heap *heap = nullptr);

  /// The range that holds the byte at `address`, or null.
  const Range *find(uint64_t address) const;
  /// Where an address that is out of bounds lies: "8 bytes past the end of...".
  std::string describe(uint64_t address) const;

private:
  std::vector<Range>::const_iterator firstAfter(uint64_t address) const;

  std::vector<Range> ranges;
  const Heap *heap = nullptr;
};

/// Device addresses are host addresses.
inline char *pointerTo(uint64_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it comes from a register.
  return reinterpret_cast<char *>(address);
}
inline uint64_t addressOf(const void *pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

} // namespace kiln::emulator
