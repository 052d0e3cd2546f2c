#pragma once

#include "Emulator/Statement.h"

#include <atomic>
#include <functional>
#include <string>

namespace kiln::emulator {

struct Wave;
using Action = std::function<void(Wave &)>;

/// The ways by which loaded data comes back, as bits.
enum Queue : uint8_t {
  NoQueue = 0,
  /// Counted by vmcnt, in order.
  VectorMemory = 1,
  /// Counted by lgkmcnt, in order.
  SharedMemory = 2,
  /// Counted by lgkmcnt, in any order.
  Unordered = 4
};

struct RegisterUse {
  Operand registers;
  bool writes = false;
};

/// Decoded once, and shared by all threads.
struct Instruction {
  /// As in the code object.
  uint64_t address = 0;
  unsigned size = 4;
  std::string text;
  Action action;

  llvm::SmallVector<RegisterUse, 4> uses;
  /// One past the highest vector register that it names.
  unsigned vectorRegisters = 0;
  /// Whether it touches lanes that EXEC leaves out.
  bool ignoresExec = false;
  /// The queues that its results may come by.
  uint8_t queues = NoQueue;

  /// What ran after it: in sequence, and at its latest jump.
  mutable std::atomic<const Instruction *> next = nullptr;
  mutable std::atomic<const Instruction *> jumpedTo = nullptr;
};

} // namespace kiln::emulator
