#include "Codegen/DualIssue.h"

#include "llvm/MC/MCRegisterInfo.h"

#include <functional>
#include <optional>

namespace kiln {

// The linker's --wrap sends the calls of
// AMDGPU::VOPD::InstInfo::getInvalidCompOperandIndex here.
using FindInvalidOperand = std::optional<unsigned>(
    const void *instruction,
    std::function<llvm::MCRegister(unsigned, unsigned)> registerAt,
    const llvm::MCRegisterInfo &registers, bool skipsSources,
    bool allowsSameRegister, bool isLongForm);
// NOLINTBEGIN(misc-use-internal-linkage): the linker refers to them.
FindInvalidOperand findStrictly asm("__real_" KILN_DUAL_ISSUE_CHECK);
FindInvalidOperand findInvalidOperand asm("__wrap_" KILN_DUAL_ISSUE_CHECK);
// NOLINTEND(misc-use-internal-linkage)

std::optional<unsigned> findInvalidOperand(
    const void *instruction,
    std::function<llvm::MCRegister(unsigned, unsigned)> registerAt,
    const llvm::MCRegisterInfo &registers, bool skipsSources,
    bool allowsSameRegister, bool isLongForm) {
  return findStrictly(
      instruction, std::move(registerAt), registers, skipsSources,
      allowsSameRegister || dualHalvesMayShareRegisters, isLongForm);
}

} // namespace kiln
