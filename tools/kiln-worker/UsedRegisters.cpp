// Stands before SIRegisterInfo::getNumUsedPhysRegs, by the linker's --wrap.
// LLVM finds a function's highest register by going down its class and through
// the hundreds of aliases of each. This first cuts off the end of the class
// that nothing touches; the count is still LLVM's.

#include "llvm/CodeGen/MachineRegisterInfo.h"

using llvm::MachineRegisterInfo;
using llvm::TargetRegisterClass;

#define COUNT_USED                                                             \
  "_ZNK4llvm14SIRegisterInfo18getNumUsedPhysRegsERKNS_19MachineRegisterInfo"   \
  "ERKNS_19TargetRegisterClassEb"

// NOLINTBEGIN(misc-use-internal-linkage): the linker refers to them.
using Count = unsigned(const void *, const MachineRegisterInfo &,
                       const TargetRegisterClass &, bool);
Count countAsLlvm asm("__real_" COUNT_USED);
Count countUsed asm("__wrap_" COUNT_USED);
// NOLINTEND(misc-use-internal-linkage)

/// How many registers of `all` there are up to the last that may be in use.
static uint16_t touchedLength(const MachineRegisterInfo &function,
                              const TargetRegisterClass &all) {
  const llvm::TargetRegisterInfo &info = *function.getTargetRegisterInfo();
  llvm::BitVector units(info.getNumRegUnits());
  for (unsigned reg = 1, end = info.getNumRegs(); reg < end; ++reg)
    if (!function.reg_empty(reg))
      for (llvm::MCRegUnit unit : info.regunits(reg))
        units.set(static_cast<unsigned>(unit));
  auto isTouched = [&](llvm::MCRegister reg) {
    return function.getUsedPhysRegsMask().test(reg.id()) ||
           llvm::any_of(info.regunits(reg), [&](llvm::MCRegUnit unit) {
             return units.test(static_cast<unsigned>(unit));
           });
  };
  uint16_t length = all.getNumRegs();
  while (length > 0 && !isTouched(all.getRegister(length - 1)))
    --length;
  return length;
}

unsigned countUsed(const void *self, const MachineRegisterInfo &function,
                   const TargetRegisterClass &all, bool includeCalls) {
  const llvm::MCRegisterClass &whole = *all.MC;
  llvm::MCRegisterClass shortened{
      whole.RegsBegin,     whole.RegSet,
      whole.NameIdx,       touchedLength(function, all),
      whole.RegSetSize,    whole.ID,
      whole.RegSizeInBits, whole.CopyCost,
      whole.Allocatable,   whole.BaseClass};
  TargetRegisterClass touched = all;
  touched.MC = &shortened;
  return countAsLlvm(self, function, touched, includeCalls);
}
