// Not for speed, and never off: this lets the assembler take gfx12's dual
// instructions as later LLVMs write them.

#include "Codegen/Amd/DualIssue.h"
#include "Shortcut.h"

#include "llvm/MC/MCRegisterInfo.h"

#include <functional>
#include <optional>

namespace kiln {

using RegisterAt = std::function<llvm::MCRegister(unsigned, unsigned)>;

KILN_WRAP(findInvalidOperand,
          "_ZNK4llvm6AMDGPU4VOPD8InstInfo26getInvalidCompOperandIndexESt8"
          "functionIFNS_10MCRegisterEjjEERKNS_14MCRegisterInfoEbbb",
          std::optional<unsigned>(const void *, RegisterAt,
                                  const llvm::MCRegisterInfo &, bool, bool,
                                  bool));

std::optional<unsigned>
findInvalidOperand(const void *instruction, RegisterAt registerAt,
                   const llvm::MCRegisterInfo &registers, bool skipsSources,
                   bool allowsSameRegister, bool isLongForm) {
  return findInvalidOperandOriginal(
      instruction, std::move(registerAt), registers, skipsSources,
      allowsSameRegister || dualHalvesMayShareRegisters, isLongForm);
}

} // namespace kiln
