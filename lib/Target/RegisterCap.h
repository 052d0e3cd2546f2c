// Why a compiler gave a kernel no more registers.
#pragma once

#include "Target/Occupancy.h"

namespace kiln {

/// What a kernel's IR asks for. 0 is nothing.
struct KernelBounds {
  std::string kernel;
  uint32_t maxThreads = 0;
  /// Waves per SIMD on AMD, blocks per SM on NVIDIA.
  uint32_t minResident = 0;
  uint32_t maxRegisters = 0;
  /// The code is made for one size of block.
  bool hasFixedSize = false;
};

struct RegisterCap {
  enum Cause : uint8_t { Chip, LaunchBound, Attribute, Option, NotRecorded };

  /// An allocator may leave a few unused, for alignment.
  bool isReachedBy(unsigned used) const { return used + 8 >= registers; }

  unsigned registers = 0;
  Cause cause = Chip;
  /// "the launch bound of 1024 threads".
  std::string reason;
};

/// `bounds` is null where there is only a binary, and `spills` then tells
/// whether the kernel has reached its cap.
RegisterCap registerCapOf(const Target &target, const Demand &demand,
                          bool spills, const KernelBounds *bounds = nullptr);

} // namespace kiln
