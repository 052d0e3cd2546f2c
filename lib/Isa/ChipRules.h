// One row for each kind of chip: what a program must do to see its own results.
// The hardware tracks memory with counters that the program waits on, and
// leaves some dependences between instructions to the program altogether.
#pragma once

#include "Isa/Hazards.h"
#include "Isa/LdsBanks.h"
#include "Target/Target.h"

namespace kiln::isa {

/// Counts operations that are under way. A wave stalls rather than let it
/// overflow.
struct Counter {
  struct Bits {
    uint8_t offset = 0, width = 0;
  };
  llvm::StringLiteral name;
  unsigned max;
  Events events;
  /// Those that only a wait for 0 covers.
  Events unordered = NoEvent;
  /// Its low and high bits in the operand of `s_waitcnt`.
  Bits low = {}, high = {};
};

constexpr unsigned maxCounters = 7;
constexpr unsigned noWait = ~0U;
/// For each of a chip's counters, the value to which it has to fall.
using Waits = std::array<unsigned, maxCounters>;

/// What instructions with the same name do differently.
struct Dialect {
  /// A 16-bit result leaves the other half of its register as it is.
  bool keepsOtherHalf;
  /// A buffer resource says how its range is checked.
  bool choosesRangeCheck;
  /// The bits of a buffer resource's last word that give its format.
  uint32_t formatBits;
  /// The lanes among which `ds_permute` moves data.
  uint8_t permuteSpan;
  /// The SGPR with a workgroup's information holds the wave's number.
  bool numbersWaves;
  /// The numbers that `hwreg` takes; 0 where there is no such register.
  std::array<uint8_t, 2> placeRegisters;
  uint8_t scratchRegisters, cyclesRegister;
  /// The message that gives the VGPRs back; 0 if there is none.
  uint8_t releaseMessage;
  /// The register after `cyclesRegister` holds the high half of the count.
  bool hasLongCycles = false;
  /// MODE has the bits IEEE and DX10_CLAMP.
  bool hasIeeeMode = true;
  /// A workgroup's ID is in ttmp9 and ttmp7, not after the user's SGPRs.
  bool hasIdsInTrapRegisters = false;
  /// WMMA takes a copy of A and of B from each 16 lanes.
  bool repeatsFactors = true;
};

/// What neither a counter's row nor a hazard's can say, as bits.
enum Quirk : uint8_t {
  /// In wave64, a VALU reads an SGPR as a mask, and it is written and read.
  MaskRewrite = 1 << 0,
  /// In wave64, a VALU takes results from both sides of a write to EXEC.
  PartialForwarding = 1 << 1,
  /// A VALU reads an SGPR in any way, and it is written and read.
  SgprRewrite = 1 << 2,
  /// Loads can write a register in another order than they finish in.
  UnorderedWrites = 1 << 3,
  /// Even the other lanes of a register are unsafe to write while it is being
  /// loaded: Mesa's README-ISA.md.
  LoadsOwnAllLanes = 1 << 4,
};

/// The memories. The caches are as in "Memory Model", in LLVM's "User Guide for
/// AMDGPU Backend".
struct MemoryRules {
  LdsBanks banks = banksOfMostChips;
  uint16_t cacheLineBytes = 128;
  /// An atomic store has a scope, by which it differs from a plain one.
  bool marksAtomicStores = false;
  /// A plain store reaches other workgroups only through `buffer_wbl2`.
  bool needsWriteBack = false;
};

struct ChipRules {
  /// Null for a chip that has no row.
  static const ChipRules *of(const Target &target);

  /// The index of the counter that follows `event`.
  unsigned counterOf(Event event) const {
    unsigned index = 0;
    while (!(counters[index].events & event))
      ++index;
    return index;
  }
  /// Whether an operation with `events` ends in its turn, among those that
  /// `counter` follows.
  bool isOrdered(Events events, unsigned counter) const {
    // Where a flat instruction is out of order, it is so in both counters.
    if (events & FlatSharedAccess)
      counter = counterOf(FlatSharedAccess);
    return !(counters[counter].unordered & events);
  }
  std::vector<const Hazard *> hazardsOf(const Target &target) const;
  Waits waitsOf(const Instruction &instruction) const;
  /// The instructions that `waitsOf` reads as `waits`.
  std::vector<std::string> spell(const Waits &waits) const;

  /// Prefixes of the chips' names. The first row that fits counts.
  std::initializer_list<llvm::StringRef> chips;
  llvm::ArrayRef<Counter> counters;
  std::initializer_list<llvm::ArrayRef<Hazard>> hazards;
  const Dialect &dialect;
  uint8_t quirks = 0;
  MemoryRules memory = {};
};

} // namespace kiln::isa
