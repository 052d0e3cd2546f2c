// A fence leaves "soft" waits, which si-insert-waitcnts deletes where nothing
// is under way. It does so on its first visit to a loop, before it has seen
// what the loop's end leaves under way. So a barrier at the top of a loop can
// lose the wait for the stores of the round before (llvm-project pull 220357).
#pragma once

#include "Isa/ChipRules.h"

#include "llvm/CodeGen/MachineFunction.h"

namespace kiln {

class FenceWaits {
public:
  /// Before that pass.
  void remember(llvm::MachineFunction &function);
  /// After it. True if a wait had to be put back.
  bool restore(llvm::MachineFunction &function);

private:
  /// As bits, the counters that follow some access.
  using Pending = unsigned;
  Pending clearedBy(const llvm::MachineInstr &instruction) const;
  Pending startedBy(const llvm::MachineInstr &instruction) const;
  /// Returns what is under way at its end.
  Pending follow(llvm::MachineBasicBlock &block, Pending pending,
                 bool restores);

  const isa::ChipRules *chip = nullptr;
  /// Copies of the waits, by the instruction that they stood before, or by
  /// their block if that is none.
  llvm::DenseMap<const void *, llvm::SmallVector<llvm::MachineInstr *, 2>>
      waits;
  bool hasRestored = false;
};

} // namespace kiln
