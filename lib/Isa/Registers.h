#pragma once

#include "Target/RegisterCounts.h"

#include "llvm/ADT/StringRef.h"

#include <optional>

namespace kiln::isa {

/// The special registers follow the numbered SGPRs. Those below 128 have the
/// hardware's numbers on gfx10.
namespace sgpr {
constexpr unsigned numbered = 106;
constexpr unsigned vcc = 106;
constexpr unsigned firstTrapTemporary = 108;
constexpr unsigned m0 = 124;
constexpr unsigned exec = 126;
constexpr unsigned flatScratch = 128;
constexpr unsigned scc = 130;
constexpr unsigned mode = 131;
constexpr unsigned xnackMask = 132;
constexpr unsigned end = 134;
} // namespace sgpr

/// The halves of a 32-bit register, as bits.
enum Part : uint8_t { Low = 1, High = 2, Whole = 3 };

/// Consecutive registers of one file.
struct Registers {
  /// Takes LLVM's name, such as "VGPR7_HI16" or "SGPR4_SGPR5". Nothing for what
  /// holds no state of the wave, such as `null`.
  static std::optional<Registers> named(llvm::StringRef llvmName);
  /// As in assembly: "v7.h", "s[4:5]", "vcc_lo".
  std::string name() const;

  unsigned end() const { return first + count; }
  bool overlaps(const Registers &other) const {
    return file == other.file && part & other.part && first < other.end() &&
           other.first < end();
  }
  bool isSpecial() const { return file == Sgprs && first >= sgpr::numbered; }
  /// Whether it is, or is a half of, a special register such as `sgpr::vcc`.
  bool is(unsigned special) const {
    bool isPair =
        special != sgpr::m0 && special != sgpr::scc && special != sgpr::mode;
    return file == Sgprs && first - special <= unsigned(isPair);
  }
  bool operator==(const Registers &) const = default;

  RegisterFile file = Vgprs;
  Part part = Whole;
  uint16_t first = 0;
  uint16_t count = 1;
};

} // namespace kiln::isa
