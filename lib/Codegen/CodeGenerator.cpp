#include "Codegen/CodeGenerator.h"

#include "Codegen/Ir/FastCompile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/RuntimeLibcallInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

#include <list>

using llvm::StringRef;

namespace kiln {

static const llvm::Target &lookUp(Vendor vendor) {
  std::string error;
  return *llvm::TargetRegistry::lookupTarget(llvm::Triple(vendorTriple(vendor)),
                                             error);
}

const llvm::Target &llvmTarget(Vendor vendor) {
  if (vendor == Vendor::Amd) {
    static const llvm::Target &amd = []() -> const llvm::Target & {
      LLVMInitializeAMDGPUTargetInfo();
      LLVMInitializeAMDGPUTarget();
      LLVMInitializeAMDGPUTargetMC();
      LLVMInitializeAMDGPUAsmPrinter();
      LLVMInitializeAMDGPUAsmParser();
      return lookUp(Vendor::Amd);
    }();
    return amd;
  }
  static const llvm::Target &nvidia = []() -> const llvm::Target & {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    return lookUp(Vendor::Nvidia);
  }();
  return nvidia;
}

static llvm::Error checkFeatures(const CodeGenerator::Key &key,
                                 const llvm::MCSubtargetInfo &subtarget) {
  for (StringRef feature : key.features) {
    StringRef name = feature;
    if ((!name.consume_front("+") && !name.consume_front("-")) ||
        llvm::none_of(subtarget.getAllProcessorFeatures(),
                      [&](const auto &known) { return name == known.Key; }))
      return fail({.message = text("LLVM {0} has no feature '{1}' for {2}",
                                   LLVM_VERSION_MAJOR, feature, key.chip),
                   .anchors = {feature.str()}});
  }
  return llvm::Error::success();
}

llvm::Expected<std::shared_ptr<CodeGenerator>>
CodeGenerator::get(const Key &key) {
  constexpr size_t machineLimit = 12;
  static auto &newestFirst = *new std::list<std::shared_ptr<CodeGenerator>>;

  auto found = llvm::find_if(newestFirst, [&](const auto &generator) {
    return generator->key == key;
  });
  if (found != newestFirst.end()) {
    newestFirst.splice(newestFirst.begin(), newestFirst, found);
    return newestFirst.front();
  }

  llvm::TargetOptions options;
  options.MCOptions.AsmVerbose = key.verbose;
  // ptxas does not take the form of `.file` that names a folder.
  options.MCOptions.MCUseDwarfDirectory =
      llvm::MCTargetOptions::DefaultDwarfDirectory;
  // The kernels that run a module's constructors do not look into .ctors.
  options.UseInitArray = true;
  if (key.fusesEverywhere)
    options.AllowFPOpFusion = llvm::FPOpFusion::Fast;
  // A new machine takes its layout from this.
  std::optional<ScopedLlvmOptions> layout;
  if (key.shortPointers)
    layout.emplace(ScopedLlvmOptions::Setting{"nvptx-short-ptr", "true"});
  auto generator = std::make_shared<CodeGenerator>();
  generator->key = key;
  generator->targetMachine.reset(
      llvmTarget(key.vendor)
          .createTargetMachine(
              llvm::Triple(vendorTriple(key.vendor)), key.chip,
              llvm::join(key.features, ","), options, llvm::Reloc::PIC_,
              std::nullopt, static_cast<llvm::CodeGenOptLevel>(key.optLevel)));
  KILN_TRY(checkFeatures(key, *generator->targetMachine->getMCSubtargetInfo()));
  newestFirst.push_front(generator);
  if (newestFirst.size() > machineLimit)
    newestFirst.pop_back();
  return generator;
}

void addFeatures(llvm::Function &function,
                 llvm::ArrayRef<std::string> features) {
  if (features.empty())
    return;
  llvm::SmallVector<StringRef> all;
  function.getFnAttribute("target-features")
      .getValueAsString()
      .split(all, ',', -1, /*KeepEmpty=*/false);
  for (StringRef feature : features)
    if (!llvm::is_contained(all, feature))
      all.push_back(feature);
  function.addFnAttr("target-features", llvm::join(all, ","));
}

void CodeGenerator::stamp(llvm::Function &function) const {
  function.addFnAttr("target-cpu", key.chip);
  // NVPTX has one subtarget for the whole module.
  if (key.vendor == Vendor::Amd)
    addFeatures(function, key.features);
}

std::unique_ptr<CodeGenerator::Passes>
CodeGenerator::createPasses(PassProbe *probe) {
  auto created = std::make_unique<Passes>();
  created->manager.probe = probe;
  const llvm::Triple &triple = targetMachine->getTargetTriple();
  created->manager.add(llvm::createTargetTransformInfoWrapperPass(
      targetMachine->getTargetIRAnalysis()));
  created->manager.add(new llvm::TargetLibraryInfoWrapperPass(triple));
  created->manager.add(new llvm::RuntimeLibraryInfoWrapper(triple));
  targetMachine->addPassesToEmitFile(created->manager, created->stream, nullptr,
                                     llvm::CodeGenFileType::AssemblyFile);
  return created;
}

/// A printer leaves out an opening ".text" unless it is new. This puts one at
/// the top either way.
static void openWithTextSection(std::string &assembly) {
  constexpr StringRef directive = "\n\t.text\n";
  size_t text = assembly.find(directive);
  if (text != std::string::npos &&
      !StringRef(assembly).take_front(text).contains("\n\t.section\t") &&
      !StringRef(assembly).take_front(text).contains(":\n"))
    assembly.erase(text, directive.size() - 1);
  size_t header = assembly.find(".amdhsa_code_object_version");
  if (header != std::string::npos)
    assembly.insert(assembly.find('\n', header), directive.drop_back());
}

std::string CodeGenerator::generateAssembly(llvm::Module &module,
                                            PassProbe *probe) {
  // NVPTX's passes are cheap to make, and the printers keep state about debug
  // information and module-level assembly.
  bool reusable = key.vendor == Vendor::Amd && !probe &&
                  module.debug_compile_units().empty() &&
                  module.getModuleInlineAsm().empty();
  std::unique_ptr<Passes> running =
      reusable && passes ? std::move(passes) : createPasses(probe);
  running->manager.run(module);
  std::string assembly(running->output);
  running->output.clear();
  if (reusable) {
    openWithTextSection(assembly);
    passes = std::move(running);
  }
  return assembly;
}

} // namespace kiln
