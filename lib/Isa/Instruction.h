// The one model of an AMD instruction. The emulator, the rewriter and the
// register checks all work on it.
#pragma once

#include "Isa/Registers.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"

namespace kiln::isa {

struct Use {
  enum Access : uint8_t {
    Read,
    Write,
    /// A result that leaves some of these bits or lanes as they were.
    Keep
  };
  Registers registers;
  Access access = Read;
  /// The opcode implies it; no field of the encoding names it.
  bool isImplicit = false;
};

/// The part of the chip that executes an instruction.
enum class Unit : uint8_t {
  Scalar,
  Vector,
  Matrix,
  ScalarMemory,
  /// Global, scratch, buffer and image instructions.
  VectorMemory,
  /// Goes to LDS or to other memory, as each lane's address says.
  Flat,
  SharedMemory,
  Export
};

/// The work that an instruction leaves under way, as bits. `ChipRules` says
/// which counter follows each.
enum Event : uint16_t {
  NoEvent = 0,
  /// With atomics that return a value, and loads into LDS.
  VectorLoad = 1 << 0,
  VectorStore = 1 << 1,
  SharedAccess = 1 << 2,
  /// The part of a flat instruction that may go to LDS.
  FlatSharedAccess = 1 << 3,
  ScalarAccess = 1 << 4,
  Message = 1 << 5,
  Sample = 1 << 6,
  RayIntersection = 1 << 7,
  Exported = 1 << 8
};
using Events = uint16_t;

/// What all instructions with one opcode share.
struct OpcodeFacts {
  /// The instructions that move control, or an address on its way to a jump.
  enum Kind : uint8_t {
    /// Bytes that LLVM cannot decode.
    Unknown,
    Plain,
    /// To a distance in the instruction, perhaps under a condition or as a
    /// call.
    Branch,
    /// To an address in registers.
    Jump,
    End,
    AddToPc,
    GetPc,
    SignExtend,
    Add,
    AddCarry,
    Subtract,
    SubtractBorrow,
    Add64,
    ScalarMove,
    ScalarLoad,
    ReadLane,
    WriteLane,
    Nop,
    /// For the counters of memory.
    Wait,
    /// `s_waitcnt_depctr`, which gfx12 calls `s_wait_alu`.
    WaitForAlu,
    Clause,
    SkipVectors,
    /// The one at which a wave arrives.
    Barrier,
  };
  bool isNamed(llvm::StringRef part) const { return opcode.contains(part); }
  bool movesControl() const {
    return kind == Branch || kind == Jump || kind == AddToPc;
  }
  bool isVector() const { return unit == Unit::Vector || unit == Unit::Matrix; }

  /// LLVM's name, such as "V_ADD_F32_e32_vi".
  llvm::StringRef opcode;
  Kind kind = Unknown;
  Unit unit = Unit::Scalar;
  Events events = NoEvent;
  /// Control may go on to the next instruction.
  bool fallsThrough = true;
  bool isTranscendental = false;
  bool isDotProduct = false;
  bool hasDpp = false;
  bool hasSdwa = false;
  /// It loads from other memory into LDS, and not into registers.
  bool loadsIntoLds = false;
  /// It reads or writes LDS at an address, which a permutation does not.
  bool touchesLds = false;
  /// It adds M0 to a register's number, or has the next instructions do so.
  bool indexesRegisters = false;
  bool isForGraphics = false;
  /// The half that a load of 16 bits fills.
  Part loadedPart = Whole;
  /// For a matrix instruction on CDNA: how long it runs, in units of 4 cycles.
  uint8_t passes = 0;
};

/// Where LLVM's functions have it.
constexpr Registers returnAddress{.file = Sgprs, .first = 30, .count = 2};

/// What some bytes mean, wherever they are.
struct Instruction : OpcodeFacts {
  /// The registers of the first explicit operand with that access.
  std::optional<Registers> first(Use::Access access) const {
    for (const Use &use : uses)
      if (use.access == access && !use.isImplicit)
        return use.registers;
    return std::nullopt;
  }
  bool touches(Use::Access access, const Registers &registers) const {
    return llvm::any_of(uses, [&](const Use &use) {
      return use.access == access && use.registers.overlaps(registers);
    });
  }
  /// How far it reaches into the numbered registers.
  RegisterCounts counts() const {
    RegisterCounts counts = {};
    for (const auto &[registers, access, isImplicit] : uses)
      if (!registers.isSpecial())
        counts[registers.file] =
            std::max(counts[registers.file], registers.end());
    return counts;
  }
  bool isCall() const { return movesControl() && first(Use::Write); }
  /// It jumps to an address in registers other than the return address.
  bool callsThroughRegisters() const {
    return kind == Jump && (fallsThrough || first(Use::Read) != returnAddress);
  }

  /// Some bits of its encoding, of which only the first 64 are kept.
  unsigned field(unsigned offset, unsigned width) const {
    return encoding >> offset & ((1U << width) - 1);
  }

  uint64_t encoding = 0;
  uint8_t size = 0;
  /// LLVM holds the bytes to be valid, and not just readable.
  bool isValid = false;
  /// The last of its operands that is a number: a count, a distance or a lane.
  std::optional<int32_t> immediate;
  /// All that it reads and writes: the explicit operands in LLVM's order, which
  /// has the results first, and then the implicit ones. An operand to which M0
  /// is added stands here without it.
  llvm::SmallVector<Use, 6> uses;
  /// Empty until the decoder is asked to print it.
  std::string text;
};

} // namespace kiln::isa
