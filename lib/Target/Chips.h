// What kiln knows about each chip: its name, and the limits that decide
// occupancy.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace kiln {

/// Where the matrix cores' accumulators (AGPRs) live.
enum class Accumulators : uint8_t { None, OwnFile, SharedFile };

/// Register figures are for the chip's own wave size.
struct AmdFamily {
  llvm::StringLiteral name;
  unsigned waveSize;
  unsigned wavesPerSimd;
  unsigned vgprsPerSimd;
  unsigned vgprGranule;
  /// The unit of the descriptor's VGPR count.
  unsigned vgprEncodingGranule;
  unsigned ldsPerComputeUnit;
  unsigned ldsGranule;
  /// Pairs of compute units form workgroup processors, and wave64 is a choice.
  bool hasWgp = false;
  Accumulators accumulators = Accumulators::None;
  unsigned barriersPerComputeUnit = 16;
  unsigned namedBarriersPerComputeUnit = 0;

  /// From gfx10 on, every wave has all SGPRs.
  bool allocatesSgprs() const { return waveSize == 64; }
};

struct AmdChip {
  llvm::StringLiteral name;
  /// EF_AMDGPU_MACH.
  unsigned elfMachine;
  const AmdFamily &family;

  bool isGeneric() const { return name.ends_with("-generic"); }
  bool hasXnack() const;
  bool hasSramEcc() const;
  bool hasWaveSize(unsigned size) const {
    return size == family.waveSize || (size == 64 && family.hasWgp);
  }
  /// The device libraries' `__oclc_ISA_version`.
  unsigned isaVersion() const;
};

struct NvidiaChip {
  unsigned sm;
  llvm::StringLiteral family;
  /// The oldest PTX version, times ten, for sm_N, sm_Na and sm_Nf; 0 where
  /// there is no such target.
  unsigned firstPtx, firstPtxWithA, firstPtxWithF;
  unsigned warpsPerSm;
  unsigned blocksPerSm;
  unsigned sharedKibPerSm;
  /// 0 where barriers do not limit occupancy.
  unsigned barriersPerSm = 0;
};

llvm::ArrayRef<AmdChip> amdChips();
llvm::ArrayRef<NvidiaChip> nvidiaChips();

} // namespace kiln
