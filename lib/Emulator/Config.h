#pragma once

#include "Isa/ChipRules.h"

namespace kiln::emulator {

/// What an instruction's meaning depends on, besides its own bits.
struct Config {
  /// The settings that all kernels for an AMD chip share, or why it is not
  /// emulated.
  static llvm::Expected<Config> of(const Target &target);

  const isa::ChipRules *chip = nullptr;
  unsigned waveSize = 64;
  /// The row of the vector registers that holds a0.
  unsigned firstAccumulator = 256;
  /// With ECC, a 16-bit load clears the other half of its register.
  bool loadsWholeRegisters = false;
  /// The hardware sets up FLAT_SCRATCH; elsewhere the kernel does.
  bool architectedScratch = false;
  /// v0 holds all three work-item IDs.
  bool packedWorkItemIds = false;
  /// 8-bit floats are those of the OCP standard, not the "FNUZ" ones.
  bool standardFloat8 = false;

  /// For LLVM's decoder.
  std::string features(const Target &target) const;
  const isa::Dialect &dialect() const { return chip->dialect; }
  auto operator<=>(const Config &) const = default;
};

/// Places in a wave's scalar registers.
namespace sgpr {
using namespace isa::sgpr;
/// Takes what is written to `null`, up to the widest scalar load.
constexpr unsigned discard = end;
constexpr unsigned count = discard + 16;
} // namespace sgpr

constexpr unsigned maxLanes = 64;
constexpr unsigned maxVectorRegisters = 512;

/// The high halves of flat addresses in LDS and in scratch. No host address is
/// this large.
constexpr uint32_t sharedAperture = 0x10000000;
constexpr uint32_t privateAperture = 0x20000000;
/// Stands for the buffers through which a kernel calls on the host.
constexpr uint32_t hostServicesAperture = 0x30000000;

} // namespace kiln::emulator
