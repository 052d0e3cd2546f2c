#include "MLIR/IrFault.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ModuleSlotTracker.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/Error.h"

namespace kiln {

static std::string whatReaderRefuses(const llvm::Instruction &instruction) {
  if (instruction.getType()->getScalarType()->isIntegerTy(0))
    return "an integer has no bits";
  const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (!call || !call->isInlineAsm())
    return "";
  return llvm::toString(llvm::InlineAsm::verify(
      call->getFunctionType(),
      llvm::cast<llvm::InlineAsm>(call->getCalledOperand())
          ->getConstraintString()));
}

IrFault findFault(llvm::Module &module) {
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  llvm::Triple triple = module.getTargetTriple();
  module.setTargetTriple({});
  bool isBroken = llvm::verifyModule(module, &stream);
  module.setTargetTriple(triple);

  // The verifier prints a cause, then the instructions at fault.
  IrFault fault{llvm::StringRef(problems).split('\n').first.rtrim('!').str()};
  llvm::ModuleSlotTracker names(&module);
  for (const llvm::Function &function : module)
    for (const llvm::Instruction &instruction : llvm::instructions(function)) {
      if (std::string cause = whatReaderRefuses(instruction); !cause.empty())
        return {cause, &instruction};
      if (!isBroken)
        continue;
      std::string printed;
      llvm::raw_string_ostream line(printed);
      instruction.print(line, names);
      if (llvm::StringRef(problems).contains(printed + "\n"))
        return {fault.cause, &instruction};
    }
  return fault;
}

} // namespace kiln
