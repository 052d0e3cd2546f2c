// Machine code does not say which loads and stores were atomic in the source.
// This tells it from their modifiers and from the code around them, following
// the tables of "Memory Model" in LLVM's "User Guide for AMDGPU Backend".
#pragma once

#include "Emulator/Code.h"

namespace kiln::emulator {

struct Intent {
  enum Role : uint8_t {
    Plain,
    /// A load or a store that is atomic or volatile.
    AtomicLoad,
    AtomicStore,
    /// An atomic that reads and writes.
    Update
  };

  Role role = Plain;
  /// Its scope does not reach other workgroups.
  bool isForWorkgroup = false;
  /// It waits for an atomic store that looks like any other, which is so in LDS
  /// and on most chips.
  bool takesPlainStores = false;
  bool isCompareAndSwap = false;
};

/// Of a memory instruction, for the lanes that go to LDS or to global memory.
Intent intentOf(const BoundInstruction &instruction, bool isShared, Code &code,
                const isa::MemoryRules &rules);

/// What an instruction does to caches, at the scope of the device or above.
struct Fence {
  bool invalidates = false;
  bool writesBack = false;
};
Fence fenceOf(const isa::Instruction &instruction);

bool comparesAndSwaps(const isa::Instruction &instruction);
bool swaps(const isa::Instruction &instruction);

} // namespace kiln::emulator
