#pragma once

#include "Emulator/Checks/RegisterSet.h"

#include <atomic>
#include <functional>

namespace kiln::emulator {

struct Wave;
using Action = std::function<void(Wave &)>;

struct RegisterUse {
  Operand registers;
  bool writes = false;
};

/// An instruction at its address, with what executes it. It is bound once, and
/// shared by all threads.
struct BoundInstruction {
  /// Its own and the next one's, as in the code object.
  uint64_t address = 0, end = 0;
  Action action;
  /// Counts the instructions of its `Code`, for tables about them.
  uint32_t number = 0;

  /// Those of its uses that a load could collide with, the reads first.
  llvm::SmallVector<RegisterUse, 4> uses;
  /// The registers of `uses`, for one quick test of them all.
  llvm::SmallVector<RegisterSet::Piece, 2> footprint;
  /// One past the highest vector register that it names.
  unsigned vectorRegisters = 0;
  /// As bits: the counters in which its work ends in its turn. What overtakes
  /// other work says nothing of that.
  uint8_t orderedCounters = 0;
  /// Whether it touches lanes that EXEC leaves out.
  bool ignoresExec = false;

  /// Whether it touches only some of the registers that it names, and checks
  /// those itself.
  bool choosesRegisters = false;

  /// Whether it changes only timing, so that a wave may pass over it.
  bool isIdle = false;

  /// The next one that is not idle.
  mutable std::atomic<const BoundInstruction *> nextBusy = nullptr;
  /// What ran after it: in sequence, and at its latest jump.
  mutable std::atomic<const BoundInstruction *> next = nullptr;
  mutable std::atomic<const BoundInstruction *> jumpedTo = nullptr;

  isa::Instruction decoded;
  /// The registers whose values it stores.
  llvm::SmallVector<Operand, 2> stored;
};

} // namespace kiln::emulator
