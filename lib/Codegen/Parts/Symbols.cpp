#include "Codegen/Parts/Symbols.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/Cloning.h"

using llvm::dyn_cast;
using llvm::Function;
using llvm::GlobalObject;
using llvm::GlobalVariable;

namespace kiln {

static void collectReferences(const llvm::User &user, Symbols &references,
                              llvm::SmallPtrSetImpl<const llvm::User *> &seen) {
  for (const llvm::Value *operand : user.operand_values()) {
    if (const auto *symbol = llvm::dyn_cast_or_null<llvm::GlobalValue>(operand))
      references.insert(symbol);
    else if (const auto *constant =
                 llvm::dyn_cast_or_null<llvm::Constant>(operand);
             constant && constant->getNumOperands() &&
             seen.insert(constant).second)
      collectReferences(*constant, references, seen);
  }
}

Symbols referencesOf(const GlobalObject &symbol) {
  Symbols references;
  llvm::SmallPtrSet<const llvm::User *, 16> seen;
  collectReferences(symbol, references, seen);
  if (const auto *function = dyn_cast<Function>(&symbol))
    for (const llvm::Instruction &instruction : instructions(*function))
      collectReferences(instruction, references, seen);
  return references;
}

std::unique_ptr<llvm::Module> emptyCopyOf(const llvm::Module &module) {
  auto copy = std::make_unique<llvm::Module>(module.getModuleIdentifier(),
                                             module.getContext());
  copy->setSourceFileName(module.getSourceFileName());
  copy->setTargetTriple(module.getTargetTriple());
  copy->setDataLayout(module.getDataLayout());
  return copy;
}

GlobalObject *declareCopy(const GlobalObject &symbol, llvm::Module &into) {
  if (const auto *function = dyn_cast<Function>(&symbol)) {
    Function *copy =
        Function::Create(function->getFunctionType(), function->getLinkage(),
                         function->getAddressSpace(), symbol.getName(), &into);
    copy->copyAttributesFrom(function);
    return copy;
  }
  const auto &variable = llvm::cast<GlobalVariable>(symbol);
  auto *copy = new GlobalVariable(
      into, variable.getValueType(), variable.isConstant(),
      variable.getLinkage(), nullptr, symbol.getName(), nullptr,
      variable.getThreadLocalMode(), variable.getAddressSpace());
  copy->copyAttributesFrom(&variable);
  return copy;
}

void defineCopy(const GlobalObject &symbol, GlobalObject &copy,
                llvm::ValueToValueMapTy &map) {
  if (const auto *function = dyn_cast<Function>(&symbol)) {
    auto &target = llvm::cast<Function>(copy);
    for (auto [from, to] : llvm::zip(function->args(), target.args())) {
      to.setName(from.getName());
      map[&from] = &to;
    }
    llvm::SmallVector<llvm::ReturnInst *> returns;
    llvm::CloneFunctionInto(&target, function, map,
                            llvm::CloneFunctionChangeType::DifferentModule,
                            returns);
    return;
  }
  llvm::cast<GlobalVariable>(copy).setInitializer(
      llvm::MapValue(llvm::cast<GlobalVariable>(symbol).getInitializer(), map));
  llvm::SmallVector<std::pair<unsigned, llvm::MDNode *>> attached;
  symbol.getAllMetadata(attached);
  for (auto [kind, node] : attached)
    copy.addMetadata(kind, *llvm::MapMetadata(node, map));
}

void copyModuleMetadata(const llvm::Module &from, llvm::Module &into,
                        llvm::ValueToValueMapTy &map) {
  constexpr llvm::StringLiteral compileUnits = "llvm.dbg.cu";
  for (const llvm::NamedMDNode &list : from.named_metadata()) {
    llvm::NamedMDNode *copy = into.getOrInsertNamedMetadata(list.getName());
    // Cloning functions has listed some of these already.
    copy->clearOperands();
    for (const llvm::MDNode *node : list.operands())
      copy->addOperand(
          llvm::MapMetadata(node, map, llvm::RF_NullMapMissingGlobalValues));
  }
  if (llvm::NamedMDNode *units = into.getNamedMetadata(compileUnits);
      units && units->getNumOperands() == 0)
    into.eraseNamedMetadata(units);
}

} // namespace kiln
