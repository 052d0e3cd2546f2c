#pragma once

#include "Target/Target.h"

namespace kiln {

/// What one launch of a kernel asks of the chip.
struct Demand {
  /// Vector registers per thread, as the code needs them.
  unsigned registers = 0;
  /// AMD: what the descriptor reserves, which may be more.
  unsigned reservedRegisters = 0;
  unsigned sgprs = 0;
  /// Static and dynamic together, per block.
  uint64_t sharedBytes = 0;
  unsigned barriers = 0;
  unsigned waveSize = 32;
  bool wgpMode = false;
  unsigned blockSize = 256;
  unsigned maxBlockSize = 1024;
};

enum class Limit : uint8_t { Registers, Sgprs, Shared, BlockSize };
llvm::StringRef limitName(Limit limit);

struct Occupancy {
  unsigned blockSize = 0;
  /// Waves per SIMD on AMD, warps per SM on NVIDIA. 0 if it cannot launch.
  unsigned waves = 0;
  unsigned maxWaves = 0;
  std::vector<Limit> limitedBy;
  /// Nothing but the descriptor's reservation keeps `waves` this low.
  bool limitedByReservation = false;
  std::string nextStep;

  double fraction() const { return static_cast<double>(waves) / maxWaves; }
};

Occupancy computeOccupancy(const Target &target, const Demand &demand);

} // namespace kiln
