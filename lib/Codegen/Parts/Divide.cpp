// The back end takes one function at a time, so a kernel that calls nothing
// gets the same code in a module of its own. Each such kernel moves into one,
// and leaves an empty body behind. The rest of the module then gives assembly
// with everything in its usual place, and JobRunner/JoinKernels.cpp fills the
// kernels in.

#include "Codegen/Parts/Divide.h"

#include "Codegen/Ir/IrFiles.h"
#include "Codegen/Parts/Anonymize.h"
#include "Codegen/Parts/Symbols.h"
#include "Codegen/Stages.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"

using llvm::dyn_cast;
using llvm::Function;
using llvm::StringRef;

namespace kiln {

/// In instructions. A job costs as much as generating code for about twenty.
constexpr size_t smallestKernel = 40;
constexpr size_t smallestModule = 1000;

/// Directives and assignments outlast their function, and `${:uid}` counts
/// them.
static bool hasLastingAssembly(const llvm::Instruction &instruction) {
  const auto *call = dyn_cast<llvm::CallBase>(&instruction);
  if (!call || !call->isInlineAsm())
    return false;
  StringRef code =
      llvm::cast<llvm::InlineAsm>(call->getCalledOperand())->getAsmString();
  if (code.contains('=') || code.contains("${:"))
    return true;
  for (auto [index, letter] : llvm::enumerate(code))
    if (letter == '.' && (index == 0 || !llvm::isAlnum(code[index - 1])))
      return true;
  return false;
}

/// Empty if there is none.
static StringRef reasonToStayWhole(const Compilation &compilation) {
  const llvm::Module &module = *compilation.module;
  if (!module.debug_compile_units().empty())
    return "their line tables are one";
  if (compilation.options.flag(Option::AsmVerbose))
    return "the comments of --asm-verbose number them";
  if (!module.getModuleInlineAsm().empty())
    return "the module has assembly of its own";
  for (const Function &function : module) {
    if (function.hasFnAttribute(llvm::Attribute::SanitizeAddress))
      return "the address sanitiser lays out their memory";
    if (llvm::any_of(llvm::instructions(function), hasLastingAssembly))
      return "inline assembly has a directive";
  }
  return "";
}

/// Named barriers, which have a type of the target's, are numbered module-wide.
static bool isPlainData(const llvm::Type *type) {
  return !type->isTargetExtTy() && llvm::all_of(type->subtypes(), isPlainData);
}

static bool needsNoQuotes(StringRef name) {
  return !name.empty() && !llvm::isDigit(name[0]) &&
         llvm::all_of(name, [](char letter) {
           return llvm::isAlnum(letter) || letter == '_' || letter == '.';
         });
}

/// The variables and intrinsics that `kernel` needs, if it needs no more.
static std::optional<Symbols> ownNeedsOf(const Function &kernel) {
  kernel.removeDeadConstantUsers();
  if (!kernel.use_empty() || kernel.hasSection() ||
      !needsNoQuotes(kernel.getName()) ||
      llvm::any_of(llvm::instructions(kernel), [](const auto &instruction) {
        const auto *call = dyn_cast<llvm::CallBase>(&instruction);
        return call && !call->isInlineAsm() && !call->getCalledFunction();
      }))
    return std::nullopt;
  Symbols needs = referencesOf(kernel);
  for (size_t next = 0; next < needs.size(); ++next) {
    const auto *variable = dyn_cast<llvm::GlobalVariable>(needs[next]);
    const auto *function = dyn_cast<Function>(needs[next]);
    // The name that assembly gives a nameless variable depends on the others.
    if (variable && variable->hasName() &&
        isPlainData(variable->getValueType()))
      needs.insert_range(referencesOf(*variable));
    else if (!function || !function->isIntrinsic())
      return std::nullopt;
  }
  return needs;
}

using Ranks = llvm::DenseMap<const llvm::Use *, size_t>;

/// The order of a value's uses can change the code. Moving a body keeps it for
/// all but symbols.
static Ranks rankUsesOfSymbols(const llvm::Module &module) {
  Ranks ranks;
  for (const llvm::GlobalValue &symbol : module.global_values())
    for (const llvm::Use &use : symbol.uses())
      ranks.try_emplace(&use, ranks.size() + 1);
  return ranks;
}

static Blob moveOut(Function &kernel, const Symbols &needs,
                    const Ranks &ranks) {
  const llvm::Module &module = *kernel.getParent();
  std::unique_ptr<llvm::Module> part = emptyCopyOf(module);
  llvm::ValueToValueMapTy map;
  // Shared memory is laid out by the order of its variables, among other
  // things.
  for (const llvm::GlobalObject &symbol : module.global_objects())
    if (needs.contains(&symbol) || &symbol == &kernel) {
      llvm::GlobalObject *copy = declareCopy(symbol, *part);
      if (const llvm::Comdat *comdat = symbol.getComdat())
        copy->setComdat(part->getOrInsertComdat(comdat->getName()));
      map[&symbol] = copy;
    }
  for (const llvm::GlobalValue *symbol : needs) {
    const auto &object = *llvm::cast<llvm::GlobalObject>(symbol);
    auto &copy = *llvm::cast<llvm::GlobalObject>(map[symbol]);
    if (symbol->isDeclaration())
      copy.copyMetadata(&object, 0);
    else
      defineCopy(object, copy, map);
  }
  auto &moved = *llvm::cast<Function>(map[&kernel]);
  moved.copyMetadata(&kernel, 0);
  moved.stealArgumentListFrom(kernel);
  moved.splice(moved.end(), &kernel);
  llvm::RemapFunction(
      moved, map, llvm::RF_IgnoreMissingLocals | llvm::RF_NoModuleLevelChanges);
  for (llvm::GlobalValue &symbol : part->global_values())
    symbol.sortUseList([&](const llvm::Use &left, const llvm::Use &right) {
      return ranks.lookup(&left) < ranks.lookup(&right);
    });
  copyModuleMetadata(module, *part, map);
  renumberPlacesOfAssembly(*part);

  llvm::LLVMContext &context = module.getContext();
  llvm::ReturnInst::Create(context,
                           llvm::BasicBlock::Create(context, "", &kernel));
  return writeBitcode(*part, /*exact=*/true).bytes;
}

llvm::Error divideIntoKernels(Compilation &compilation) {
  llvm::Module &module = *compilation.module;
  JobResult &result = compilation.result;
  std::vector<Function *> kernels;
  for (Function &function : module)
    if (isKernel(function) && !function.isDeclaration())
      kernels.push_back(&function);
  if (kernels.size() < 2)
    return llvm::Error::success();
  StringRef reason = module.getInstructionCount() < smallestModule
                         ? "they are small"
                         : reasonToStayWhole(compilation);
  std::vector<std::pair<Function *, Symbols>> independent;
  for (Function *kernel : kernels)
    if (reason.empty() && kernel->getInstructionCount() >= smallestKernel)
      if (std::optional<Symbols> needs = ownNeedsOf(*kernel))
        independent.emplace_back(kernel, std::move(*needs));
  if (independent.empty()) {
    result.savings.push_back(
        text("the kernels' code was generated together, because {0}",
             reason.empty() ? "each is small or calls a function" : reason));
    return llvm::Error::success();
  }

  KILN_TRY(checkDefined(compilation));
  // The numbers in these names change with the other kernels.
  for (llvm::StructType *type : module.getIdentifiedStructTypes())
    type->setName("");
  Ranks ranks = rankUsesOfSymbols(module);
  for (const auto &[kernel, needs] : independent)
    result.as<Compiled>().parts.push_back(
        {kernel->getName().str(), moveOut(*kernel, needs, ranks)});
  renumberPlacesOfAssembly(module);
  result.as<Compiled>().parts.push_back(
      {"", writeBitcode(module, /*exact=*/true).bytes});
  return llvm::Error::success();
}

} // namespace kiln
