#include "Codegen/Libraries/AmdLibraries.h"

#include "Codegen/CodeGenerator.h"
#include "Codegen/Libraries/Link.h"
#include "Support/Files.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Transforms/Utils/Local.h"

using llvm::Function;
using llvm::StringRef;

namespace kiln {
namespace {

struct Library {
  llvm::StringLiteral file;
  bool (*provides)(StringRef);
  /// `provides` is only a guess, so the library need not be there.
  bool optional;
};

/// Each may call those after it.
constexpr Library libraries[] = {
    {"opencl.bc",
     [](StringRef name) {
       return name.starts_with("_Z") || name == "__printf_alloc";
     },
     true},
    {"ocml.bc", [](StringRef name) { return name.starts_with("__ocml_"); },
     false},
    {"ockl.bc",
     [](StringRef name) {
       return name.starts_with("__ockl_") || name == "__printf_alloc";
     },
     false},
};

} // namespace

std::vector<LibraryConstant>
amdLibraryConstants(const Compilation &compilation) {
  const Options &options = compilation.options;
  bool fast = options.flag(Option::FastMath);
  return {
      {"__oclc_ISA_version", compilation.target.amd->isaVersion(), true},
      {"__oclc_ABI_version", compilation.codeObjectVersion * 100, true},
      {"__oclc_wavefrontsize64", compilation.waveSize == 64, true},
      {"__oclc_wavefrontsize_log2", llvm::Log2_32(compilation.waveSize), true},
      {"__oclc_daz_opt",
       compilation.flushesDenormals() || options.flag(Option::Daz), false},
      {"__oclc_finite_only_opt", fast || options.flag(Option::FiniteOnly),
       false},
      {"__oclc_unsafe_math_opt", fast || options.flag(Option::UnsafeMath),
       false},
      {"__oclc_correctly_rounded_sqrt32",
       !fast && !options.flag(Option::UnsafeSqrt), false},
  };
}

void defineAmdLibraryConstants(Compilation &compilation) {
  for (const LibraryConstant &constant : amdLibraryConstants(compilation)) {
    llvm::GlobalVariable *variable =
        compilation.module->getNamedGlobal(constant.name);
    if (!variable || !variable->getValueType()->isIntegerTy())
      continue;
    auto *value =
        llvm::ConstantInt::get(variable->getValueType(), constant.value);
    if (variable->hasInitializer()) {
      if (!constant.isFact || variable->getInitializer() == value)
        continue;
      compilation.result.diagnostics.push_back(
          {.severity = Severity::Warning,
           .message = text("{0} is wrong for {1}; using {2}", constant.name,
                           compilation.target.id(), constant.value),
           .file = compilation.origin.str(),
           .anchors = {("@" + constant.name).str()}});
    }
    variable->setInitializer(value);
    variable->setConstant(true);
    variable->setLinkage(llvm::GlobalValue::InternalLinkage);
  }
}

/// `root` and the functions that it calls, directly or not.
static llvm::SetVector<const Function *> calleesOf(const Function &root) {
  llvm::SetVector<const Function *> reached;
  reached.insert(&root);
  for (size_t next = 0; next < reached.size(); ++next)
    for (const llvm::Instruction &instruction : instructions(*reached[next]))
      if (const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction))
        if (const Function *callee = call->getCalledFunction())
          reached.insert(callee);
  return reached;
}

static bool reads(const llvm::SetVector<const Function *> &functions,
                  StringRef constant) {
  const auto *variable = functions[0]->getParent()->getNamedGlobal(constant);
  return variable && llvm::any_of(variable->users(), [&](const auto *user) {
           const auto *instruction = llvm::dyn_cast<llvm::Instruction>(user);
           return instruction && functions.contains(instruction->getFunction());
         });
}

static bool librariesHave(const Compilation &compilation,
                          const std::string &file) {
  return llvm::sys::fs::exists(
      joinPath(compilation.job.tools.deviceLibraries, file));
}

static bool librariesKnowChip(const Compilation &compilation) {
  return librariesHave(compilation,
                       text("oclc_isa_version_{0}.bc",
                            compilation.target.amd->name.drop_front(3)));
}

static bool librariesKnowVersion(const Compilation &compilation) {
  return librariesHave(compilation, text("oclc_abi_version_{0}00.bc",
                                         compilation.codeObjectVersion));
}

bool areAmdLibrariesOutdated(const Compilation &compilation) {
  return !librariesKnowChip(compilation) || !librariesKnowVersion(compilation);
}

/// An ockl that predates the chip or the code object version compiles without
/// complaint, but its printf, malloc and dot products are then wrong. Its
/// work-item queries, and functions that depend on neither, are safe.
static llvm::Error refuseOutdatedOckl(const Compilation &compilation,
                                      llvm::ArrayRef<std::string> called) {
  StringRef folder = compilation.job.tools.deviceLibraries;
  StringRef chip = compilation.target.amd->name;
  bool knowsChip = librariesKnowChip(compilation);
  bool knowsVersion = librariesKnowVersion(compilation);
  for (StringRef name : called) {
    const Function *function = compilation.module->getFunction(name);
    if ((knowsChip && knowsVersion) || name.starts_with("__ockl_get_") ||
        !function)
      continue;
    auto reached = calleesOf(*function);
    bool needsChip = reads(reached, "__oclc_ISA_version") ||
                     llvm::any_of(reached, [](const Function *callee) {
                       return callee->hasFnAttribute("target-features");
                     });
    bool needsVersion = reads(reached, "__oclc_ABI_version");
    if (!needsVersion && (knowsChip || !needsChip))
      continue;
    return fail({.message = text(
                     "{0} predates {1}, so its '{2}' would be wrong code; {3}",
                     joinPath(folder, "ockl.bc"),
                     knowsChip ? text("code object version {0}",
                                      compilation.codeObjectVersion)
                               : chip.str(),
                     name, compilation.job.tools.deviceLibraryAdvice),
                 .anchors = {("@" + name).str()}});
  }
  return llvm::Error::success();
}

/// The libraries branch on the constants to functions for other chips. Unless
/// those are gone before code generation, LLVM drops them, which is an error.
static void removeCodeForOtherChips(std::vector<Function *> functions) {
  for (Function *function : functions) {
    for (bool changed = true; changed;) {
      changed = false;
      for (llvm::BasicBlock &block : *function)
        changed |= llvm::SimplifyInstructionsInBlock(&block);
      changed |= llvm::removeUnreachableBlocks(*function);
    }
  }
  auto eraseIfUnused = [](Function *function) {
    bool unused = function->hasLocalLinkage() && function->use_empty();
    if (unused)
      function->eraseFromParent();
    return unused;
  };
  while (std::erase_if(functions, eraseIfUnused) > 0) {
  }
}

llvm::Error
forEachNeededAmdLibrary(const Compilation &compilation,
                        llvm::function_ref<llvm::Error(StringRef)> link) {
  for (const Library &library : libraries) {
    const Function *needed = findNeeded(*compilation.module, library.provides);
    if (!needed)
      continue;
    StringRef folder = compilation.job.tools.deviceLibraries;
    if (!folder.empty() && librariesHave(compilation, library.file.str()))
      KILN_TRY(link(joinPath(folder, library.file)));
    else if (!library.optional)
      return missingDeviceLibrary(compilation, *needed, library.file);
  }
  return llvm::Error::success();
}

static llvm::Expected<std::vector<Function *>>
linkLibrary(Compilation &compilation, StringRef path) {
  const Library &ockl = libraries[2];
  std::vector<std::string> ocklCalls;
  if (path.ends_with(ockl.file))
    for (const Function &function : *compilation.module)
      if (function.isDeclaration() && !function.use_empty() &&
          ockl.provides(function.getName()))
        ocklCalls.push_back(function.getName().str());
  KILN_ASSIGN(auto linked, linkDeviceLibrary(compilation, path));
  if (!ocklCalls.empty())
    KILN_TRY(refuseOutdatedOckl(compilation, ocklCalls));
  return linked;
}

// The numbers are OpenCL's memory scopes and C's memory orders.
bool defineWorkItemFence(Function *fence) {
  if (!fence || !fence->isDeclaration())
    return false;
  using llvm::AtomicOrdering;
  constexpr std::pair<unsigned, StringRef> scopes[] = {
      {1, "workgroup"}, {2, "agent"}, {3, ""}, {4, "wavefront"}};
  constexpr std::pair<unsigned, AtomicOrdering> orders[] = {
      {2, AtomicOrdering::Acquire},
      {3, AtomicOrdering::Release},
      {4, AtomicOrdering::AcquireRelease},
      {5, AtomicOrdering::SequentiallyConsistent}};
  llvm::LLVMContext &context = fence->getContext();
  llvm::IRBuilder<> builder(context);
  llvm::Type *word = builder.getInt32Ty();
  if (fence->getFunctionType() !=
      llvm::FunctionType::get(builder.getVoidTy(), {word, word, word}, false))
    return false;
  auto beginBlock = [&] {
    builder.SetInsertPoint(llvm::BasicBlock::Create(context, "", fence));
    return builder.GetInsertBlock();
  };
  llvm::BasicBlock *entry = beginBlock();
  llvm::BasicBlock *done = beginBlock();
  builder.CreateRetVoid();
  builder.SetInsertPoint(entry);
  llvm::SwitchInst *byScope = builder.CreateSwitch(fence->getArg(2), done);
  for (auto [scopeNumber, scope] : scopes) {
    byScope->addCase(builder.getInt32(scopeNumber), beginBlock());
    llvm::SwitchInst *byOrder = builder.CreateSwitch(fence->getArg(1), done);
    for (auto [orderNumber, order] : orders) {
      byOrder->addCase(builder.getInt32(orderNumber), beginBlock());
      builder.CreateFence(order, context.getOrInsertSyncScopeID(scope));
      builder.CreateBr(done);
    }
  }
  fence->setLinkage(Function::InternalLinkage);
  fence->addFnAttr(llvm::Attribute::AlwaysInline);
  return true;
}

llvm::Error linkAmdLibraries(Compilation &compilation) {
  if (Function *fence = compilation.module->getFunction(workItemFence);
      defineWorkItemFence(fence))
    compilation.generator->stamp(*fence);
  std::vector<Function *> linked;
  KILN_TRY(
      forEachNeededAmdLibrary(compilation, [&](StringRef path) -> llvm::Error {
        KILN_ASSIGN(auto functions, linkLibrary(compilation, path));
        llvm::append_range(linked, functions);
        return llvm::Error::success();
      }));
  if (linked.empty())
    return llvm::Error::success();
  for (Function *function : linked)
    compilation.generator->stamp(*function);
  defineAmdLibraryConstants(compilation);
  // The standard pipeline does this itself, and in its own way.
  const Options &options = compilation.options;
  if (options.optLevel() == 0 || options.flag(Option::SkipOpt) ||
      options.has(Option::Passes))
    removeCodeForOtherChips(std::move(linked));
  return llvm::Error::success();
}

} // namespace kiln
