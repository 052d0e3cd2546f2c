// LLVM finds a function's highest register by going down its class, and asks of
// each whether it or one of its hundreds of aliases is used.
//
// While it does so, this answers at once for a register that shares no unit
// with any operand. The result cannot differ: a register is used only if a call
// clobbers it or an alias is an operand, and aliases are those that share a
// unit.

#include "Shortcut.h"

#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/Support/SaveAndRestore.h"

using llvm::MachineRegisterInfo;

namespace kiln {

KILN_WRAP(countUsed,
          "_ZNK4llvm14SIRegisterInfo18getNumUsedPhysRegsERKNS_"
          "19MachineRegisterInfoERKNS_19TargetRegisterClassEb",
          unsigned(const void *, const MachineRegisterInfo &,
                   const llvm::TargetRegisterClass &, bool));
KILN_WRAP(isUsed,
          "_ZNK4llvm19MachineRegisterInfo13isPhysRegUsedENS_10MCRegisterEb",
          bool(const MachineRegisterInfo &, llvm::MCRegister, bool));

/// Set while LLVM counts.
static const llvm::BitVector *unitsOfOperands = nullptr;

unsigned countUsed(const void *target, const MachineRegisterInfo &function,
                   const llvm::TargetRegisterClass &all, bool includeCalls) {
  const llvm::TargetRegisterInfo &info = *function.getTargetRegisterInfo();
  llvm::BitVector units(info.getNumRegUnits());
  for (unsigned reg = 1, end = info.getNumRegs(); reg < end; ++reg)
    if (!function.reg_empty(reg))
      for (llvm::MCRegUnit unit : info.regunits(reg))
        units.set(static_cast<unsigned>(unit));
  llvm::SaveAndRestore<const llvm::BitVector *> scope(unitsOfOperands, &units);
  return countUsedOriginal(target, function, all, includeCalls);
}

bool isUsed(const MachineRegisterInfo &function, llvm::MCRegister reg,
            bool ignoreCalls) {
  auto original = [&] { return isUsedOriginal(function, reg, ignoreCalls); };
  if (!unitsOfOperands || function.getUsedPhysRegsMask().test(reg.id()) ||
      llvm::any_of(function.getTargetRegisterInfo()->regunits(reg),
                   [](llvm::MCRegUnit unit) {
                     return unitsOfOperands->test(static_cast<unsigned>(unit));
                   }))
    return original();
  return takeShortcut("used registers", [] { return false; }, original);
}

} // namespace kiln
