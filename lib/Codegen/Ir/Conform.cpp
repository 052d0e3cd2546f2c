// Makes a module fit its target, or says why it cannot.

#include "Binary/Detect.h"
#include "Binary/Nvidia/Ptx.h"
#include "Codegen/CodeGenerator.h"
#include "Codegen/Ir/ForeignHabits.h"
#include "Codegen/Ir/IrFiles.h"
#include "Codegen/Ir/NewerIr.h"
#include "Codegen/LlvmDiagnostics.h"
#include "Codegen/Nvidia/Ptxas.h"
#include "Codegen/Stages.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Operator.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/IPO/Internalize.h"

using llvm::Function;
using llvm::StringRef;

namespace kiln {

static llvm::Error failAt(const llvm::GlobalValue &symbol,
                          std::string message) {
  return fail({.message = std::move(message),
               .anchors = {("@" + symbol.getName()).str()}});
}

static StringRef attribute(const Function &function, StringRef name) {
  return function.getFnAttribute(name).getValueAsString();
}

static llvm::Error checkVendor(const llvm::Module &module,
                               const Target &target) {
  const llvm::Triple &triple = module.getTargetTriple();
  llvm::Triple wanted(vendorTriple(target.vendor()));
  if (!triple.empty() && (triple.getArch() != wanted.getArch() ||
                          (triple.getOS() != wanted.getOS() &&
                           triple.getOS() != llvm::Triple::UnknownOS)))
    return fail({.message = text("the IR is for {0}, but {1} is an {2} target "
                                 "and needs {3}",
                                 triple.str(), target.id(),
                                 vendorName(target.vendor()), wanted.str()),
                 .anchors = {"target triple", "llvm.target_triple"}});

  auto ownKernel = target.amd ? llvm::CallingConv::AMDGPU_KERNEL
                              : llvm::CallingConv::PTX_Kernel;
  StringRef ownPrefix = target.amd ? "llvm.amdgcn." : "llvm.nvvm.";
  for (const Function &function : module) {
    if (isKernel(function) && function.getCallingConv() != ownKernel)
      return failAt(function,
                    text("{0} is a kernel for {1}, but the target is {2}",
                         quoteSymbol(function.getName()),
                         target.amd ? "NVIDIA" : "AMD", target.id()));
    if (isKernel(function) && !function.getReturnType()->isVoidTy())
      return failAt(function,
                    text("{0} is a kernel, so it cannot have a result",
                         quoteSymbol(function.getName())));
    if (!function.isIntrinsic() || function.use_empty())
      continue;
    if (function.getIntrinsicID() == llvm::Intrinsic::not_intrinsic)
      return failAt(function, text("LLVM {0} has no intrinsic {1}; {2}",
                                   LLVM_VERSION_MAJOR, function.getName(),
                                   adviseUsersLlvm()));
    if (function.isTargetIntrinsic() &&
        !function.getName().starts_with(ownPrefix))
      return failAt(function,
                    text("{0} is an intrinsic of another vendor; {1} lacks it",
                         function.getName(), target.id()));
  }
  return llvm::Error::success();
}

/// LLVM would put code for a function's own chip into a file for another.
static llvm::Error checkChip(const Function &function, const Target &target) {
  StringRef chip = attribute(function, "target-cpu");
  std::optional<Target> own = target;
  if (!chip.empty() && chip != "generic" && chip != target.chip())
    own = llvm::expectedToOptional(Target::parse(chip));
  else if (target.amd)
    own = Target{.amd = target.amd};
  if (own) {
    own->adoptFeatures(attribute(function, "target-features"));
    if (own->amd == target.amd)
      own->adoptFeatures(llvm::join(target.llvmFeatures(), ","));
    if (canBuildAs(Format::LlvmText, *own, target))
      return llvm::Error::success();
  }
  return failAt(function, text("{0} was made for {1}, but the target is {2}",
                               quoteSymbol(function.getName()),
                               own ? own->id() : chip.str(), target.id()));
}

static llvm::Error settleWaveSize(Compilation &compilation) {
  const AmdChip &chip = *compilation.target.amd;
  std::optional<uint64_t> size = compilation.options.integer(Option::WaveSize);
  for (const Function &function : *compilation.module) {
    StringRef features = attribute(function, "target-features");
    for (unsigned own : {32, 64}) {
      if (function.isDeclaration() ||
          !features.contains(own == 32 ? "+wavefrontsize32"
                                       : "+wavefrontsize64"))
        continue;
      if (size.value_or(own) != own || !chip.hasWaveSize(own))
        return failAt(function,
                      text("{0} was made for wave{1}, but this is a wave{2} "
                           "compile for {3}",
                           quoteSymbol(function.getName()), own, 96 - own,
                           chip.name));
      size = own;
    }
  }
  compilation.waveSize = size.value_or(chip.family.waveSize);
  return llvm::Error::success();
}

static llvm::Error settleCodeObjectVersion(Compilation &compilation) {
  constexpr llvm::StringLiteral flagName = "amdhsa_code_object_version";
  llvm::Module &module = *compilation.module;
  std::optional<uint64_t> own;
  if (auto *flag = llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(
          module.getModuleFlag(flagName)))
    own = flag->getZExtValue() / 100;
  uint64_t version =
      compilation.options.integer(Option::CodeObjectVersion)
          .value_or(own.value_or(compilation.defaultCodeObjectVersion()));
  auto failAtFlag = [&](std::string message) {
    return fail({.message = std::move(message), .anchors = {flagName.str()}});
  };
  if (version < 4 || version > 6)
    return failAtFlag(
        text("the IR asks for code object version {0}; kiln makes "
             "4, 5 and 6",
             version));
  if (version < 6 && compilation.target.amd->isGeneric())
    return failAtFlag(text("{0} needs code object version 6, but the IR is for "
                           "version {1}",
                           compilation.target.id(), version));
  // Version 5 moved the implicit arguments, and front ends use fixed offsets.
  const Function *implicit = module.getFunction("llvm.amdgcn.implicitarg.ptr");
  if (own && (*own < 5) != (version < 5) && implicit && !implicit->use_empty())
    return failAtFlag(text("the IR reads implicit arguments as code object "
                           "version {0} lays them out, so it cannot become "
                           "version {1}",
                           *own, version));
  module.setModuleFlag(llvm::Module::Error, flagName,
                       static_cast<uint32_t>(version * 100));
  compilation.codeObjectVersion = version;
  return llvm::Error::success();
}

/// The assembler reads 16-bit operands in one way throughout a file.
static std::optional<StringRef> true16Feature(const llvm::Module &module) {
  for (StringRef feature : {"+real-true16", "-real-true16"})
    for (const Function &function : module)
      if (!function.isDeclaration() &&
          attribute(function, "target-features").contains(feature))
        return feature;
  return std::nullopt;
}

static llvm::Expected<std::vector<std::string>>
settleFeatures(Compilation &compilation) {
  std::vector<std::string> features = compilation.target.llvmFeatures();
  if (compilation.target.amd) {
    KILN_TRY(settleWaveSize(compilation));
    KILN_TRY(settleCodeObjectVersion(compilation));
    features.push_back(text("+wavefrontsize{0}", compilation.waveSize));
    if (std::optional<StringRef> feature = true16Feature(*compilation.module))
      features.push_back(feature->str());
  } else {
    KILN_ASSIGN(unsigned version, choosePtxVersion(compilation));
    features.push_back(text("+ptx{0}", version));
  }
  for (StringRef feature :
       llvm::split(compilation.options.text(Option::Features), ','))
    if (!feature.empty())
      features.push_back(feature.str());
  return features;
}

/// The runtime finds kernels by name, and the optimiser would delete a kernel
/// that nothing can see.
static void exportKernel(Compilation &compilation, Function &kernel) {
  if (std::string name = kernel.getName().str();
      compilation.target.nvidia && giveLegalPtxName(kernel))
    compilation.result.diagnostics.push_back(
        {.severity = Severity::Note,
         .message = text("PTX cannot hold the name '{0}', so the kernel is "
                         "named '{1}'",
                         name, kernel.getName()),
         .file = compilation.origin.str(),
         .anchors = {"@" + name}});
  if (kernel.hasLocalLinkage())
    kernel.setLinkage(Function::ExternalLinkage);
  else if (kernel.hasLinkOnceLinkage())
    kernel.setLinkage(Function::getWeakLinkage(kernel.hasLinkOnceODRLinkage()));
  if (kernel.hasHiddenVisibility() && compilation.target.amd)
    kernel.setVisibility(Function::ProtectedVisibility);
}

llvm::Error conformToTarget(Compilation &compilation) {
  llvm::Module &module = *compilation.module;
  const Target &target = compilation.target;
  const Options &options = compilation.options;
  KILN_TRY(checkVendor(module, target));
  resolveKernelAliases(module);
  for (const Function &function : module)
    if (!function.isDeclaration())
      KILN_TRY(checkChip(function, target));
  KILN_ASSIGN(std::vector<std::string> features, settleFeatures(compilation));
  KILN_ASSIGN(
      compilation.generator,
      CodeGenerator::get(
          {target.vendor(), target.chip(), std::move(features),
           options.optLevel(), compilation.codeObjectVersion,
           options.flag(Option::AsmVerbose),
           options.text(Option::FpContract) == "fast",
           target.nvidia && hasShortPointers(module.getDataLayoutStr())}));

  module.setTargetTriple(llvm::Triple(vendorTriple(target.vendor())));
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    compilation.generator->stamp(function);
    if (isKernel(function))
      exportKernel(compilation, function);
  }
  return llvm::Error::success();
}

static void applyMathOptions(Compilation &compilation) {
  if (!compilation.flushesDenormals())
    return;
  if (compilation.target.nvidia)
    compilation.module->setModuleFlag(llvm::Module::Override,
                                      "nvvm-reflect-ftz", 1U);
  for (Function &function : *compilation.module) {
    if (function.isDeclaration())
      continue;
    function.addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
    if (compilation.options.flag(Option::FastMath))
      for (llvm::Instruction &instruction : llvm::instructions(function))
        if (llvm::isa<llvm::FPMathOperator>(instruction))
          instruction.setFast(true);
  }
}

/// What clang has the optimiser do for HIP. Here it shows in a dump.
static void hideAllButEntryPoints(llvm::Module &module) {
  llvm::internalizeModule(module, [](const llvm::GlobalValue &symbol) {
    if (const auto *function = llvm::dyn_cast<Function>(&symbol))
      return isKernel(*function) ||
             function->getName().starts_with("__asan_") ||
             function->getName().starts_with("__sanitizer_");
    symbol.removeDeadConstantUsers();
    return !symbol.use_empty();
  });
  // Every HIP file defines an assert handler, which would pull in ockl's
  // printf.
  llvm::ModuleAnalysisManager unused;
  llvm::GlobalDCEPass().run(module, unused);
}

void applyOptions(Compilation &compilation) {
  llvm::Module &module = *compilation.module;
  applyMathOptions(compilation);
  // A linked file may call back into the module.
  if (compilation.options.flag(Option::Internalize) &&
      compilation.task.links.empty())
    hideAllButEntryPoints(module);
  StringRef comment = compilation.options.text(Option::ModuleComment);
  if (!StringRef(module.getModuleInlineAsm()).contains(comment))
    module.appendModuleInlineAsm(comment);
}

} // namespace kiln
