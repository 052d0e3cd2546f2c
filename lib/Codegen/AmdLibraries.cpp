#include "Codegen/AmdLibraries.h"

#include "Codegen/Link.h"
#include "Codegen/Machine.h"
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

struct LibraryConstant {
  llvm::StringLiteral name;
  unsigned value;
  /// It follows from the target, so a module's own value cannot stand.
  bool isFact;
};

} // namespace

void defineAmdLibraryConstants(Compilation &compilation) {
  const Options &options = compilation.options;
  bool fast = options.flag(Option::FastMath);
  const LibraryConstant constants[] = {
      {"__oclc_ISA_version", compilation.target.amd->isaVersion(), true},
      {"__oclc_ABI_version", compilation.codeObjectVersion * 100, true},
      {"__oclc_wavefrontsize64", compilation.waveSize == 64, true},
      {"__oclc_wavefrontsize_log2", llvm::Log2_32(compilation.waveSize), true},
      {"__oclc_daz_opt", compilation.flushesDenormals(), false},
      {"__oclc_finite_only_opt", fast || options.flag(Option::FiniteOnly),
       false},
      {"__oclc_unsafe_math_opt", fast || options.flag(Option::UnsafeMath),
       false},
      {"__oclc_correctly_rounded_sqrt32",
       !fast && !options.flag(Option::UnsafeSqrt), false},
  };
  for (const LibraryConstant &constant : constants) {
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

/// An ockl that predates the chip or the code object version compiles without
/// complaint, but its printf, malloc and dot products are then wrong. Its
/// work-item queries, and functions that depend on neither, are safe.
static llvm::Error refuseOutdatedOckl(const Compilation &compilation,
                                      llvm::ArrayRef<std::string> called) {
  StringRef folder = compilation.job.tools.deviceLibraries;
  auto has = [&](const std::string &file) {
    return llvm::sys::fs::exists(joinPath(folder, file));
  };
  StringRef chip = compilation.target.amd->name;
  bool knowsChip = has(text("oclc_isa_version_{0}.bc", chip.drop_front(3)));
  bool knowsVersion =
      has(text("oclc_abi_version_{0}00.bc", compilation.codeObjectVersion));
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

static llvm::Expected<std::vector<Function *>>
linkLibrary(Compilation &compilation, const Library &library) {
  const Function *needed = findNeeded(*compilation.module, library.provides);
  if (!needed)
    return std::vector<Function *>();
  StringRef folder = compilation.job.tools.deviceLibraries;
  std::string path = joinPath(folder, library.file);
  if (folder.empty() || !llvm::sys::fs::exists(path)) {
    if (library.optional)
      return std::vector<Function *>();
    return missingDeviceLibrary(compilation, *needed, library.file);
  }
  std::vector<std::string> ocklCalls;
  if (library.file == "ockl.bc")
    for (const Function &function : *compilation.module)
      if (function.isDeclaration() && !function.use_empty() &&
          library.provides(function.getName()))
        ocklCalls.push_back(function.getName().str());
  KILN_ASSIGN(auto linked, linkDeviceLibrary(compilation, path));
  if (!ocklCalls.empty())
    KILN_TRY(refuseOutdatedOckl(compilation, ocklCalls));
  return linked;
}

/// Old HIP headers call this for `__syncthreads`, and current libraries no
/// longer have it. The numbers are OpenCL's memory scopes and C's memory
/// orders.
static void defineWorkItemFence(const Compilation &compilation) {
  using llvm::AtomicOrdering;
  constexpr std::pair<unsigned, StringRef> scopes[] = {
      {1, "workgroup"}, {2, "agent"}, {3, ""}, {4, "wavefront"}};
  constexpr std::pair<unsigned, AtomicOrdering> orders[] = {
      {2, AtomicOrdering::Acquire},
      {3, AtomicOrdering::Release},
      {4, AtomicOrdering::AcquireRelease},
      {5, AtomicOrdering::SequentiallyConsistent}};
  llvm::LLVMContext &context = *compilation.context;
  llvm::IRBuilder<> builder(context);
  llvm::Type *word = builder.getInt32Ty();
  Function *fence = compilation.module->getFunction("__atomic_work_item_fence");
  if (!fence || !fence->isDeclaration() ||
      fence->getFunctionType() != llvm::FunctionType::get(builder.getVoidTy(),
                                                          {word, word, word},
                                                          false))
    return;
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
  compilation.machine->stamp(*fence);
}

llvm::Error linkAmdLibraries(Compilation &compilation) {
  defineWorkItemFence(compilation);
  std::vector<Function *> linked;
  for (const Library &library : libraries) {
    KILN_ASSIGN(auto functions, linkLibrary(compilation, library));
    llvm::append_range(linked, functions);
  }
  if (linked.empty())
    return llvm::Error::success();
  for (Function *function : linked)
    compilation.machine->stamp(*function);
  defineAmdLibraryConstants(compilation);
  // The standard pipeline does this itself, and in its own way.
  const Options &options = compilation.options;
  if (options.optLevel() == 0 || options.flag(Option::SkipOpt) ||
      options.has(Option::Passes))
    removeCodeForOtherChips(std::move(linked));
  return llvm::Error::success();
}

} // namespace kiln
