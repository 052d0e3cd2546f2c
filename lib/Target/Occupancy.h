#pragma once

#include "Target/Target.h"

namespace kiln {

/// What one launch of a kernel asks of the chip.
struct Demand {
  /// Vector registers per thread, as the code needs them.
  unsigned registers = 0;
  unsigned sgprs = 0;
  /// AMD: what the descriptor reserves, which may be more.
  unsigned reservedRegisters = 0;
  unsigned reservedSgprs = 0;
  /// Static and dynamic together, per block.
  uint64_t sharedBytes = 0;
  /// NVIDIA's barriers, or AMD's named ones.
  unsigned barriers = 0;
  unsigned waveSize = 32;
  bool wgpMode = false;
  unsigned blockSize = 256;
  unsigned maxBlockSize = 1024;
  /// The most registers that ptxas allowed itself; 0 if that is not known.
  unsigned recordedCap = 0;
};

enum class Limit : uint8_t { Registers, Sgprs, Shared, BlockSize };
constexpr Limit allLimits[] = {Limit::Registers, Limit::Sgprs, Limit::Shared,
                               Limit::BlockSize};
llvm::StringRef limitName(Limit limit);

struct Occupancy {
  unsigned blockSize = 0;
  /// Waves per SIMD on AMD, warps per SM on NVIDIA. 0 if it cannot launch.
  unsigned waves = 0;
  unsigned maxWaves = 0;
  /// Per compute unit, WGP or SM.
  unsigned blocks = 0;
  std::vector<Limit> limitedBy;
  /// Nothing but the descriptor's reservations keeps `waves` this low.
  bool limitedByReservedRegisters = false;
  bool limitedByReservedSgprs = false;
  std::string nextStep;
  /// What it was computed from, with the registers that count.
  Demand demand;

  double fraction() const { return static_cast<double>(waves) / maxWaves; }
};

Occupancy computeOccupancy(const Target &target, const Demand &demand);

/// The most registers with which blocks of `threads` fit, and reach `waves`; 0
/// if there are none.
unsigned mostRegisters(const Target &target, Demand demand, unsigned threads,
                       unsigned waves);

unsigned maxWavesOf(const Target &target);
/// "registers, block size".
std::string describeLimits(const Occupancy &occupancy);

/// A step function: each pair is the last amount that gives so many waves.
using OccupancyCurve = std::vector<std::pair<uint64_t, unsigned>>;
/// The waves for every amount of registers, shared memory or threads that the
/// chip allows, with the rest of `demand` as it is.
OccupancyCurve occupancyCurve(const Target &target, Demand demand,
                              Limit varied);

} // namespace kiln
