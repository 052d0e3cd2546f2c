#include "Codegen/Ir/ForeignHabits.h"

#include "Codegen/Compilation.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Cloning.h"

using llvm::dyn_cast;
using llvm::Function;

namespace kiln {

constexpr unsigned stackAddressSpace = 5;

static void moveToStack(llvm::AllocaInst &generic) {
  llvm::IRBuilder<> builder(&generic);
  llvm::AllocaInst *slot = builder.CreateAlloca(
      generic.getAllocatedType(), stackAddressSpace, generic.getArraySize());
  slot->setAlignment(generic.getAlign());
  slot->takeName(&generic);
  llvm::Value *pointer = builder.CreateAddrSpaceCast(slot, generic.getType());
  // The marks of a lifetime have to name the alloca itself.
  for (llvm::User *user : llvm::make_early_inc_range(generic.users()))
    if (auto *mark = dyn_cast<llvm::LifetimeIntrinsic>(user)) {
      builder.SetInsertPoint(mark);
      builder.CreateIntrinsic(mark->getIntrinsicID(), {slot->getType()},
                              {slot});
      mark->eraseFromParent();
    }
  generic.replaceAllUsesWith(pointer);
  generic.eraseFromParent();
}

void moveAllocasToStack(llvm::Module &module) {
  std::vector<llvm::AllocaInst *> generic;
  for (Function &function : module)
    for (llvm::Instruction &instruction : llvm::instructions(function))
      if (auto *slot = dyn_cast<llvm::AllocaInst>(&instruction);
          slot && slot->getAddressSpace() == 0)
        generic.push_back(slot);
  for (llvm::AllocaInst *slot : generic)
    moveToStack(*slot);
}

void restoreAmdKernels(llvm::Module &module) {
  if (!module.getNamedMetadata("nvvm.annotations"))
    return;
  for (Function &function : module)
    if (isKernel(function))
      function.setCallingConv(llvm::CallingConv::AMDGPU_KERNEL);
}

void resolveKernelAliases(llvm::Module &module) {
  for (llvm::GlobalAlias &alias :
       llvm::make_early_inc_range(module.aliases())) {
    auto *kernel = llvm::dyn_cast_or_null<Function>(alias.getAliaseeObject());
    if (!kernel || !isKernel(*kernel))
      continue;
    if (!alias.hasLocalLinkage()) {
      // A kernel that has a public name already keeps it.
      llvm::ValueToValueMapTy copies;
      if (!kernel->hasLocalLinkage())
        kernel = llvm::CloneFunction(kernel, copies);
      kernel->setLinkage(alias.getLinkage());
      kernel->setVisibility(alias.getVisibility());
      kernel->setDSOLocal(alias.isDSOLocal());
      kernel->takeName(&alias);
    }
    alias.replaceAllUsesWith(kernel);
    alias.eraseFromParent();
  }
}

bool giveLegalPtxName(llvm::GlobalValue &symbol) {
  std::string legal;
  for (char letter : symbol.getName())
    legal += llvm::isAlnum(letter) || letter == '_' || letter == '$'
                 ? std::string(1, letter)
                 : "_$_";
  if (legal == symbol.getName() || symbol.getName().starts_with("llvm."))
    return false;
  symbol.setName(legal);
  return true;
}

} // namespace kiln
