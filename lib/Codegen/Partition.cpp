// A symbol is either copyable, so that each part that needs it gets a private
// copy, or has an identity, which ties all its users into one part.

#include "Codegen/Partition.h"

#include "Codegen/Compilation.h"
#include "Codegen/IrFiles.h"

#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/GlobalStatus.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using llvm::dyn_cast;
using llvm::Function;
using llvm::GlobalObject;
using llvm::GlobalVariable;

namespace kiln {
namespace {

using Symbols = llvm::SetVector<const GlobalObject *>;

struct SymbolInfo {
  Symbols references;
  bool copyable = false;
  /// It makes an indirect call, or may be the target of one.
  bool indirect = false;
};

struct Part {
  /// What this part defines for the whole program.
  Symbols owned;
  /// Those, and all that they reach.
  Symbols members;
};

/// What a module lists in llvm.used and llvm.compiler.used.
struct UsedLists {
  explicit UsedLists(const llvm::Module &module) {
    llvm::collectUsedGlobalVariables(module, lists[0], /*CompilerUsed=*/false);
    llvm::collectUsedGlobalVariables(module, lists[1], /*CompilerUsed=*/true);
    for (auto &list : lists)
      all.insert_range(list);
  }
  std::array<llvm::SmallVector<llvm::GlobalValue *>, 2> lists;
  llvm::DenseSet<const llvm::GlobalValue *> all;
};

} // namespace

static bool isUsedList(const GlobalObject &symbol) {
  return symbol.getName() == "llvm.used" ||
         symbol.getName() == "llvm.compiler.used";
}

/// These tie a module together in ways that its references do not show.
static bool mustStayWhole(const llvm::Module &module) {
  return !module.getModuleInlineAsm().empty() || !module.alias_empty() ||
         !module.ifunc_empty() || module.getFunction("printf") ||
         module.getNamedMetadata("llvm.printf.fmts") ||
         llvm::any_of(module.globals(), [](const GlobalVariable &variable) {
           return variable.hasAppendingLinkage() && !isUsedList(variable);
         });
}

static void collectReferences(const llvm::User &user, Symbols &references,
                              llvm::SmallPtrSetImpl<const llvm::User *> &seen) {
  for (const llvm::Value *operand : user.operand_values()) {
    if (const auto *symbol = llvm::dyn_cast_or_null<GlobalObject>(operand))
      references.insert(symbol);
    else if (const auto *constant =
                 llvm::dyn_cast_or_null<llvm::Constant>(operand);
             constant && constant->getNumOperands() &&
             seen.insert(constant).second)
      collectReferences(*constant, references, seen);
  }
}

static bool isCopyable(const GlobalVariable &variable) {
  // Each kernel has its own instance of a shared-memory variable anyway.
  if (variable.isDeclaration() ||
      variable.getAddressSpace() == sharedAddressSpace)
    return true;
  if (!variable.isConstant() || !variable.hasDefinitiveInitializer())
    return false;
  llvm::GlobalStatus status;
  return variable.hasGlobalUnnamedAddr() ||
         (!llvm::GlobalStatus::analyzeGlobal(&variable, status) &&
          !status.IsCompared);
}

static SymbolInfo analyze(const GlobalObject &symbol) {
  SymbolInfo info;
  llvm::SmallPtrSet<const llvm::User *, 16> seen;
  collectReferences(symbol, info.references, seen);
  const auto *function = dyn_cast<Function>(&symbol);
  if (!function) {
    info.copyable = isCopyable(llvm::cast<GlobalVariable>(symbol));
    return info;
  }
  bool addressTaken = function->hasAddressTaken(
      nullptr, /*IgnoreCallbackUses=*/false, /*IgnoreAssumeLikeCalls=*/true,
      /*IngoreLLVMUsed=*/true);
  info.indirect = addressTaken;
  for (const llvm::Instruction &instruction : instructions(*function)) {
    collectReferences(instruction, info.references, seen);
    const auto *call = dyn_cast<llvm::CallBase>(&instruction);
    info.indirect |= call && call->isIndirectCall();
  }
  info.copyable =
      function->isDeclaration() ||
      (!isKernel(*function) && !addressTaken && !function->isInterposable());
  return info;
}

static bool isKernel(const GlobalObject *symbol) {
  const auto *function = dyn_cast<Function>(symbol);
  return function && isKernel(*function);
}

static std::vector<Part> planParts(const llvm::Module &module,
                                   const UsedLists &used) {
  llvm::MapVector<const GlobalObject *, SymbolInfo> infos;
  for (const GlobalObject &symbol : module.global_objects())
    if (!isUsedList(symbol))
      infos[&symbol] = analyze(symbol);

  // The null symbol stands for the targets of all indirect calls.
  llvm::EquivalenceClasses<const GlobalObject *> together;
  llvm::MapVector<const GlobalObject *, Symbols> roots;
  for (const auto &[root, rootInfo] : infos) {
    bool exported = !root->isDiscardableIfUnused() || used.all.contains(root);
    if (root->isDeclaration() ||
        root->getAddressSpace() == sharedAddressSpace ||
        (rootInfo.copyable && !exported))
      continue;
    Symbols &reached = roots[root];
    reached.insert(root);
    together.insert(root);
    for (size_t next = 0; next < reached.size(); ++next) {
      const SymbolInfo &info = infos.find(reached[next])->second;
      if (!info.copyable)
        together.unionSets(root, reached[next]);
      if (info.indirect)
        together.unionSets(root, nullptr);
      // A symbol with an identity is a root, and brings its own references.
      if (info.copyable || next == 0)
        reached.insert_range(info.references);
    }
  }

  llvm::DenseSet<const GlobalObject *> leadersWithKernels;
  for (const auto &[root, reached] : roots)
    if (isKernel(root))
      leadersWithKernels.insert(together.getLeaderValue(root));
  llvm::MapVector<const void *, Part> parts;
  for (const auto &[root, reached] : roots) {
    const GlobalObject *leader = together.getLeaderValue(root);
    // All that no kernel needs goes into one part.
    Part &part =
        leadersWithKernels.contains(leader) ? parts[leader] : parts[&module];
    part.owned.insert(root);
    part.members.insert_range(reached);
  }
  std::vector<Part> planned;
  for (auto &[leader, part] : parts)
    planned.push_back(std::move(part));
  return planned;
}

static GlobalObject *declareCopy(const GlobalObject &symbol,
                                 llvm::Module &into) {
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

static void defineCopy(const GlobalObject &symbol, GlobalObject &copy,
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

static void copyModuleMetadata(const llvm::Module &from, llvm::Module &into,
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

/// Unlike llvm::CloneModule, this takes time in proportion to the part.
static Blob extract(const llvm::Module &module, const Part &part,
                    const UsedLists &used) {
  llvm::Module result(module.getModuleIdentifier(), module.getContext());
  result.setSourceFileName(module.getSourceFileName());
  result.setTargetTriple(module.getTargetTriple());
  result.setDataLayout(module.getDataLayout());
  llvm::ValueToValueMapTy map;
  for (const GlobalObject *symbol : part.members)
    map[symbol] = declareCopy(*symbol, result);
  for (const GlobalObject *symbol : part.members) {
    if (symbol->isDeclaration())
      continue;
    auto &copy = *llvm::cast<GlobalObject>(map[symbol]);
    defineCopy(*symbol, copy, map);
    if (!part.owned.contains(symbol))
      copy.setLinkage(GlobalObject::InternalLinkage);
    else if (const llvm::Comdat *comdat = symbol->getComdat())
      copy.setComdat(result.getOrInsertComdat(comdat->getName()));
  }
  copyModuleMetadata(module, result, map);

  for (auto [list, append] :
       llvm::zip(used.lists,
                 std::array{llvm::appendToUsed, llvm::appendToCompilerUsed})) {
    llvm::SmallVector<llvm::GlobalValue *> kept;
    for (llvm::GlobalValue *value : list)
      if (part.owned.contains(llvm::cast<GlobalObject>(value)))
        kept.push_back(llvm::cast<llvm::GlobalValue>(map[value]));
    if (!kept.empty())
      append(result, kept);
  }
  return writeBitcode(result, /*exact=*/false).bytes;
}

std::vector<ModulePart> partition(const llvm::Module &module) {
  std::vector<ModulePart> parts;
  if (!mustStayWhole(module)) {
    UsedLists used(module);
    for (const Part &part : planParts(module, used)) {
      auto kernel = llvm::find_if(part.owned, [](const GlobalObject *owned) {
        return isKernel(owned);
      });
      parts.push_back({kernel == part.owned.end() ? "no-kernels"
                                                  : (*kernel)->getName().str(),
                       extract(module, part, used)});
    }
  }
  if (parts.empty())
    parts.push_back(
        {"all-kernels", writeBitcode(module, /*exact=*/true).bytes});
  return parts;
}

} // namespace kiln
