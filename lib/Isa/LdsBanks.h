// How a chip's LDS serves a wave. Banks are a dword wide. An access is served
// in phases, each for as many lanes as the banks have bytes, and only the lanes
// of one phase can conflict.
//
// Reads were measured on gfx942, gfx950, gfx1100 and gfx1201: "Empirical LDS
// Measurements", in nod-ai/amd-shark-ai. Other chips get their nearest kin's.
#pragma once

#include <array>
#include <cstdint>

namespace kiln::isa {

struct LdsBanks {
  /// A number below 8. `bytes` are those of one lane.
  unsigned phaseOf(unsigned lane, unsigned bytes, bool reads) const {
    if (bytes > 8 && reads)
      return lane / 32 * 4 + wideReadPhases[lane % 32 / 4];
    return lane / (count / (bytes > 8 ? 4 : bytes > 4 ? 2 : 1));
  }

  uint8_t count;
  /// In reads of 16 bytes, for each four lanes of 32.
  std::array<uint8_t, 8> wideReadPhases;
};

constexpr LdsBanks banksOfMostChips{32, {0, 1, 2, 3, 1, 0, 3, 2}};
constexpr LdsBanks banksOfGfx950{64, {0, 1, 1, 0, 1, 0, 0, 1}};
constexpr LdsBanks banksOfGfx12{32, {0, 0, 1, 1, 2, 2, 3, 3}};

} // namespace kiln::isa
