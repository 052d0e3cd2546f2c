#pragma once

#include "Emulator/Dispatch.h"
#include "Emulator/Opcodes/Access.h"

namespace kiln::emulator {

enum class Memory : uint8_t { Global, Shared, Scratch };

/// Those lanes of an access that move as many bytes, within one buffer, LDS or
/// scratch.
struct Transfer {
  struct Run {
    U32 offset, size;
  };
  /// The stretches of memory in which lanes touch or overlap. Not for scratch.
  llvm::ArrayRef<Run> runs() const;
  /// "offset 8 of LDS", or of "a 64-byte buffer".
  std::string describe(U32 offset) const;

  Memory memory;
  unsigned size;
  /// Never none.
  U64 lanes;
  /// The start of LDS or of the wave's scratch, or an address in `range`.
  char *base;
  const Row &offsets;
  AddressSpace::Range range;
  mutable llvm::SmallVector<Run, 8> knownRuns;
};

/// An access that has been placed, but has not moved anything yet.
struct SeenAccess {
  const Access &access;
  U64 lanes;
  /// These two are as `perform` takes them.
  const Operand &registers;
  Move move;
  /// Lanes that a buffer's range has dropped are in none.
  llvm::SmallVector<Transfer, 2> transfers;
};

/// Takes the place of memory, for a check that runs a `Move`.
struct StagedBytes {
  /// An access like `seen`, between these bytes and `wave`.
  Access accessFor(Wave &wave, const SeenAccess &seen);

  std::array<std::array<uint8_t, 64>, maxLanes> lanes;
};

/// Watches the waves of one thread. With no observer, the scheduler runs a loop
/// that has no call to one.
class Observer {
public:
  virtual ~Observer() = default;
  /// A workgroup starts on compute unit number `unit`, and later ends there.
  /// Only in a fixed order does one observer see all of it.
  virtual void start(unsigned /*unit*/, U64 /*group*/) {}
  virtual void end(unsigned /*unit*/) {}
  /// `wave` is about to execute its instruction.
  virtual void before(Wave & /*wave*/) {}
  virtual void access(const SeenAccess &seen) = 0;
  /// Called once, by one thread at a time.
  virtual void addTo(LaunchReport &report) = 0;
};

/// Those that the launch asks for.
Observers observersFor(const Dispatch &dispatch);

/// What an observer has worked out about each instruction.
template <typename Facts>
class InstructionTable {
public:
  template <typename Make>
  Facts &of(const BoundInstruction &instruction, Make make) {
    if (instruction.number >= entries.size()) [[unlikely]]
      entries.resize(instruction.number + 1);
    std::unique_ptr<Facts> &entry = entries[instruction.number];
    if (!entry) [[unlikely]]
      entry = std::make_unique<Facts>(make());
    return *entry;
  }

  /// Null for what has not run.
  std::vector<std::unique_ptr<Facts>> entries;
};

} // namespace kiln::emulator
