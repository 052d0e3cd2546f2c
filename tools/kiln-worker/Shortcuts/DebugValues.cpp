// LiveDebugValues follows variables from register to register. With line tables
// alone, as Triton writes them, there are no variables, but it still works out
// what each instruction overwrites.
//
// This runs the pass only on functions that have a debug instruction. The
// result cannot differ: all that the pass does is to insert DBG_VALUEs, and
// each of them continues a debug instruction that was there before.

#include "Shortcut.h"

#include "llvm/CodeGen/LiveDebugValuesPass.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/Function.h"
#include "llvm/Target/TargetMachine.h"

using llvm::MachineFunction;

namespace kiln {

KILN_WRAP(addMachinePasses, "_ZN4llvm16TargetPassConfig16addMachinePassesEv",
          void(llvm::TargetPassConfig &));

static bool hasDebugInstruction(const MachineFunction &function) {
  return llvm::any_of(function, [](const llvm::MachineBasicBlock &block) {
    return llvm::any_of(block.instrs(),
                        std::mem_fn(&llvm::MachineInstr::isDebugInstr));
  });
}

static void followVariables(MachineFunction &function) {
  llvm::MachineFunctionAnalysisManager unused;
  llvm::LiveDebugValuesPass(
      function.getTarget().Options.ShouldEmitDebugEntryValues())
      .run(function, unused);
}

namespace {
struct LazyDebugValues : llvm::MachineFunctionPass {
  static inline char id = 0;
  LazyDebugValues() : MachineFunctionPass(id) {}

  llvm::StringRef getPassName() const override {
    return "Live DEBUG_VALUE analysis";
  }
  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override {
    usage.setPreservesCFG();
    MachineFunctionPass::getAnalysisUsage(usage);
  }
  bool runOnMachineFunction(MachineFunction &function) override {
    if (!function.getFunction().getSubprogram())
      return false;
    if (hasDebugInstruction(function)) {
      followVariables(function);
    } else if (shortcuts == Shortcuts::Check) {
      followVariables(function);
      requireAgreement(!hasDebugInstruction(function), "debug values");
    }
    // LLVM's pass claims a change either way.
    return true;
  }
};
} // namespace

void addMachinePasses(llvm::TargetPassConfig &passes) {
  if (shortcuts != Shortcuts::Off &&
      !passes.isPassSubstitutedOrOverridden(&llvm::LiveDebugValuesID))
    passes.substitutePass(&llvm::LiveDebugValuesID, new LazyDebugValues);
  addMachinePassesOriginal(passes);
}

} // namespace kiln
