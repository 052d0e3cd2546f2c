// A symbol is copyable, so that each part that needs it gets a private copy; or
// shared, so that one part defines it and the others refer to it; or it ties
// all its users into one part.

#include "Codegen/Parts/Partition.h"

#include "Codegen/Compilation.h"
#include "Codegen/Ir/IrFiles.h"
#include "Codegen/LlvmDiagnostics.h"
#include "Codegen/Parts/Anonymize.h"
#include "Codegen/Parts/Symbols.h"
#include "Support/Text.h"

#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/GlobalStatus.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using llvm::dyn_cast;
using llvm::Function;
using llvm::GlobalObject;
using llvm::GlobalValue;
using llvm::GlobalVariable;

namespace kiln {
namespace {

enum class Kind : uint8_t { Copyable, Shared, Tying };

struct SymbolInfo {
  Symbols references;
  Kind kind = Kind::Tying;
  /// It makes an indirect call, or may be the target of one.
  bool indirect = false;
};

struct Part {
  /// What this part defines for the whole program.
  Symbols owned;
  /// Those, and all that they reach.
  Symbols members;
};

struct Plan {
  llvm::MapVector<const GlobalValue *, SymbolInfo> infos;
  std::vector<Part> parts;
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

/// These tie a module together in ways that its references do not show. Empty
/// if it has none of them.
static llvm::StringRef whatTiesAll(const llvm::Module &module) {
  if (!module.getModuleInlineAsm().empty())
    return "the module's own assembly";
  if (!module.alias_empty() || !module.ifunc_empty())
    return "an alias";
  if (module.getFunction("printf") ||
      module.getNamedMetadata("llvm.printf.fmts"))
    return "the table of printf's formats";
  for (const GlobalVariable &variable : module.globals())
    if (variable.hasAppendingLinkage() && !isUsedList(variable))
      return variable.getName();
  return "";
}

/// What clang makes of a constant of an empty class, such as HIP's threadIdx.
static bool isPlaceholder(const GlobalVariable &variable) {
  return variable.isConstant() && variable.getValueType()->isStructTy() &&
         llvm::isa<llvm::UndefValue>(variable.getInitializer()) &&
         variable.getDataLayout().getTypeAllocSize(variable.getValueType()) <=
             1;
}

static bool isCopyable(const GlobalVariable &variable, SplitRules rules) {
  // Each kernel has its own instance of a shared-memory variable anyway.
  if (variable.isDeclaration() ||
      variable.getAddressSpace() == sharedAddressSpace)
    return true;
  // No source can name a nameless constant, such as that of an OpenCL sampler.
  if (rules != SplitRules::First &&
      (isPlaceholder(variable) ||
       (variable.isConstant() && !variable.hasName())))
    return true;
  if (!variable.isConstant() || !variable.hasDefinitiveInitializer())
    return false;
  llvm::GlobalStatus status;
  return variable.hasGlobalUnnamedAddr() ||
         (!llvm::GlobalStatus::analyzeGlobal(&variable, status) &&
          !status.IsCompared);
}

static SymbolInfo analyze(const GlobalObject &symbol, SplitRules rules) {
  SymbolInfo info{referencesOf(symbol)};
  if (const auto *variable = dyn_cast<GlobalVariable>(&symbol)) {
    // The optimiser can do much with a private variable, if it sees all uses.
    if (isCopyable(*variable, rules))
      info.kind = Kind::Copyable;
    else if (rules != SplitRules::First && info.references.empty() &&
             (variable->isConstant() || !variable->hasLocalLinkage()))
      info.kind = Kind::Shared;
    return info;
  }
  const auto &function = llvm::cast<Function>(symbol);
  bool addressTaken = function.hasAddressTaken(
      nullptr, /*IgnoreCallbackUses=*/false, /*IgnoreAssumeLikeCalls=*/true,
      /*IngoreLLVMUsed=*/true);
  info.indirect = addressTaken;
  for (const llvm::Instruction &instruction : instructions(function)) {
    const auto *call = dyn_cast<llvm::CallBase>(&instruction);
    info.indirect |= call && call->isIndirectCall();
  }
  if (function.isDeclaration() ||
      (!isKernel(function) && !addressTaken && !function.isInterposable()))
    info.kind = Kind::Copyable;
  return info;
}

static bool isKernel(const GlobalValue *symbol) {
  const auto *function = dyn_cast<Function>(symbol);
  return function && isKernel(*function);
}

/// The null symbol stands for the targets of all indirect calls.
using Classes = llvm::EquivalenceClasses<const GlobalValue *>;
/// What each symbol that has to be defined once reaches, itself first.
using Roots = llvm::MapVector<const GlobalValue *, Symbols>;

static Roots findRoots(const Plan &plan, const UsedLists &used,
                       Classes &together) {
  Roots roots;
  for (const auto &[root, rootInfo] : plan.infos) {
    bool exported = !root->isDiscardableIfUnused() || used.all.contains(root);
    if (root->isDeclaration() ||
        root->getAddressSpace() == sharedAddressSpace ||
        (rootInfo.kind == Kind::Copyable && !exported))
      continue;
    Symbols &reached = roots[root];
    reached.insert(root);
    together.insert(root);
    for (size_t next = 0; next < reached.size(); ++next) {
      const SymbolInfo &info = plan.infos.find(reached[next])->second;
      if (info.kind == Kind::Tying)
        together.unionSets(root, reached[next]);
      if (info.indirect)
        together.unionSets(root, nullptr);
      // A symbol that ties is a root, and brings its own references.
      if (info.kind == Kind::Copyable || next == 0)
        reached.insert_range(info.references);
    }
  }
  return roots;
}

/// What only one kernel needs changes with that kernel, as the function that
/// holds an OpenCL kernel's body does, and so belongs into its part.
static void keepWithOnlyUser(const Roots &roots, Classes &together) {
  llvm::MapVector<const GlobalValue *, Symbols> users;
  for (const auto &[root, reached] : roots)
    if (isKernel(root))
      for (const GlobalValue *symbol : reached)
        if (roots.contains(symbol))
          users[symbol].insert(root);
  for (const auto &[symbol, kernels] : users)
    if (kernels.size() == 1)
      together.unionSets(kernels[0], symbol);
}

static Plan planParts(const llvm::Module &module, const UsedLists &used,
                      SplitRules rules) {
  Plan plan;
  for (const GlobalObject &symbol : module.global_objects())
    if (!isUsedList(symbol))
      plan.infos[&symbol] = analyze(symbol, rules);
  Classes together;
  Roots roots = findRoots(plan, used, together);
  if (rules != SplitRules::First)
    keepWithOnlyUser(roots, together);

  llvm::DenseSet<const GlobalValue *> leadersWithKernels;
  for (const auto &[root, reached] : roots)
    if (isKernel(root))
      leadersWithKernels.insert(together.getLeaderValue(root));
  llvm::MapVector<const void *, Part> parts;
  for (const auto &[root, reached] : roots) {
    const GlobalValue *leader = together.getLeaderValue(root);
    // All that belongs to no kernel goes into one part.
    Part &part =
        leadersWithKernels.contains(leader) ? parts[leader] : parts[&module];
    part.owned.insert(root);
    part.members.insert_range(reached);
  }
  for (auto &[leader, part] : parts)
    plan.parts.push_back(std::move(part));
  return plan;
}

/// The linker has to see a variable that another part refers to, and the
/// optimiser must keep it although its own part may not use it.
static void exposeSharedVariables(llvm::Module &module, const Plan &plan) {
  llvm::DenseSet<const GlobalValue *> borrowed;
  for (const Part &part : plan.parts)
    for (const GlobalValue *symbol : part.members)
      if (!part.owned.contains(symbol) &&
          plan.infos.find(symbol)->second.kind == Kind::Shared)
        borrowed.insert(symbol);
  for (GlobalVariable &variable : module.globals()) {
    if (!borrowed.contains(&variable))
      continue;
    if (variable.hasLocalLinkage()) {
      variable.setLinkage(GlobalValue::ExternalLinkage);
      variable.setVisibility(GlobalValue::HiddenVisibility);
    } else if (variable.hasLinkOnceLinkage()) {
      variable.setLinkage(
          GlobalValue::getWeakLinkage(variable.hasLinkOnceODRLinkage()));
    }
  }
}

/// Unlike llvm::CloneModule, this takes time in proportion to the part.
static Blob extract(const llvm::Module &module, const Plan &plan,
                    const Part &part, const UsedLists &used) {
  std::unique_ptr<llvm::Module> result = emptyCopyOf(module);
  llvm::ValueToValueMapTy map;
  for (const GlobalValue *symbol : part.members)
    map[symbol] = declareCopy(*llvm::cast<GlobalObject>(symbol), *result);
  for (const GlobalValue *symbol : part.members) {
    if (symbol->isDeclaration())
      continue;
    auto &copy = *llvm::cast<GlobalObject>(map[symbol]);
    bool isOwned = part.owned.contains(symbol);
    bool isBorrowed =
        !isOwned && plan.infos.find(symbol)->second.kind == Kind::Shared;
    if (const auto *variable = dyn_cast<GlobalVariable>(symbol);
        isBorrowed &&
        (!variable->isConstant() || !variable->hasDefinitiveInitializer())) {
      copy.setLinkage(GlobalValue::ExternalLinkage);
      continue;
    }
    defineCopy(*llvm::cast<GlobalObject>(symbol), copy, map);
    if (!isOwned)
      copy.setLinkage(isBorrowed ? GlobalValue::AvailableExternallyLinkage
                                 : GlobalValue::InternalLinkage);
    else if (const llvm::Comdat *comdat = symbol->getComdat())
      copy.setComdat(result->getOrInsertComdat(comdat->getName()));
  }
  copyModuleMetadata(module, *result, map);

  for (auto [list, append] :
       llvm::zip(used.lists,
                 std::array{llvm::appendToUsed, llvm::appendToCompilerUsed})) {
    llvm::SmallVector<GlobalValue *> kept;
    for (GlobalValue *value : list)
      if (part.owned.contains(value))
        kept.push_back(llvm::cast<GlobalValue>(map[value]));
    if (!kept.empty())
      append(*result, kept);
  }
  renumberPlacesOfAssembly(*result);
  return writeBitcode(*result, /*exact=*/false).bytes;
}

static std::string describeTies(const Plan &plan, const Part &part) {
  constexpr size_t mostNamed = 3;
  std::vector<std::string> ties;
  if (llvm::any_of(part.members, [&](const GlobalValue *symbol) {
        return plan.infos.find(symbol)->second.indirect;
      }))
    ties.emplace_back("function pointers");
  Symbols referenced;
  for (const GlobalValue *symbol : part.members)
    referenced.insert_range(plan.infos.find(symbol)->second.references);
  for (const GlobalValue *symbol : referenced)
    if (plan.infos.find(symbol)->second.kind == Kind::Tying &&
        ties.size() < mostNamed)
      ties.push_back(quoteSymbol(symbol->getName()));
  return listWith("and", ties);
}

void partition(llvm::Module &module, SplitRules rules, JobResult &result) {
  if (llvm::StringRef tie = whatTiesAll(module); !tie.empty()) {
    result.savings.push_back(text("all kernels are tied together by {0}", tie));
  } else {
    UsedLists used(module);
    Plan plan = planParts(module, used, rules);
    exposeSharedVariables(module, plan);
    for (const Part &part : plan.parts) {
      auto kernels = llvm::to_vector(
          llvm::make_filter_range(part.owned, [](const GlobalValue *owned) {
            return isKernel(owned);
          }));
      result.as<Compiled>().parts.push_back(
          {kernels.empty() ? "no-kernels" : kernels[0]->getName().str(),
           extract(module, plan, part, used)});
      if (kernels.size() > 1)
        result.savings.push_back(text(
            "{0} is tied to {1} by {2}", quoteSymbol(kernels[0]->getName()),
            countOf(kernels.size() - 1, "other kernel"),
            describeTies(plan, part)));
    }
  }
  if (result.as<Compiled>().parts.empty())
    result.as<Compiled>().parts.push_back(
        {"all-kernels", writeBitcode(module, /*exact=*/true).bytes});
}

} // namespace kiln
