#include "MLIR/Import.h"

#include "MLIR/Lower.h"
#include "MLIR/TargetAttributes.h"
#include "MLIR/Translate.h"
#include "Support/Deadline.h"
#include "Support/Leftovers.h"

#include "llvm/IR/LLVMContext.h"

#include <map>

using namespace mlir;

namespace kiln {

/// The vendor whose operations the module uses, if any.
static std::optional<Vendor> vendorOfOperations(gpu::GPUModuleOp module) {
  std::optional<Vendor> vendor;
  module.walk([&](Operation *operation) {
    StringRef dialect = operation->getName().getDialectNamespace();
    if (dialect == "rocdl" || dialect == "amdgpu")
      vendor = Vendor::Amd;
    else if (dialect == "nvvm" || dialect == "nvgpu")
      vendor = Vendor::Nvidia;
    return vendor ? WalkResult::interrupt() : WalkResult::advance();
  });
  return vendor;
}

namespace {
class Importer {
public:
  Importer(const Job &job, JobResult &result,
           function_ref<Artifact(llvm::Module &, Vendor)> serialize)
      : job(job), result(result), serialize(serialize),
        input(job.input, task.sourceName, result) {}
  llvm::Error run();

private:
  llvm::Expected<std::vector<TargetSettings>>
  chooseTargets(gpu::GPUModuleOp module, bool isAlone);
  llvm::Error import(gpu::GPUModuleOp module, uint32_t index, StringRef name,
                     std::vector<TargetSettings> targets);
  llvm::Expected<Artifact> translateOne(gpu::GPUModuleOp module,
                                        const TargetSettings &settings,
                                        bool mayConsume);
  void warn(Operation *operation, std::string message);

  const Job &job;
  const ImportTask &task = std::get<ImportTask>(job.task);
  JobResult &result;
  std::vector<ImportedModule> &modules = result.as<Imported>().modules;
  function_ref<Artifact(llvm::Module &, Vendor)> serialize;
  ParsedMlir input;
  std::vector<Target> requested;
  gpu::GPUModuleOp lastModule;
};
} // namespace

void Importer::warn(Operation *operation, std::string message) {
  takeDiagnostics(input.failAt(operation, std::move(message)),
                  result.diagnostics);
  result.diagnostics.back().severity = Severity::Warning;
}

llvm::Expected<std::vector<TargetSettings>>
Importer::chooseTargets(gpu::GPUModuleOp module, bool isAlone) {
  std::vector<std::string> warnings;
  auto targets = targetsOf(module, requested, warnings);
  if (!targets)
    return input.failAt(module, llvm::toString(targets.takeError()));
  for (std::string &warning : warnings)
    warn(module, std::move(warning));
  if (targets->empty())
    return input.failAt(module, "the module names no target; give one with -t, "
                                "or as #rocdl.target or #nvvm.target");

  std::optional<Vendor> vendor = vendorOfOperations(module);
  auto isForeign = [&](const TargetSettings &settings) {
    return vendor && settings.target.vendor() != *vendor;
  };
  auto foreign = llvm::find_if(*targets, isForeign);
  if (!vendor || foreign == targets->end())
    return targets;
  std::string problem = text(
      "the module has operations for {0}, so it cannot be compiled for {1}",
      vendorName(*vendor), foreign->target.id());
  // -t may be meant for the file's other modules.
  if (isAlone || requested.empty())
    return input.failAt(module, problem);
  llvm::erase_if(*targets, isForeign);
  if (targets->empty())
    warn(module, problem);
  return targets;
}

llvm::Expected<Artifact> Importer::translateOne(gpu::GPUModuleOp module,
                                                const TargetSettings &settings,
                                                bool mayConsume) {
  bool isLast = mayConsume && module == lastModule;
  OwningOpRef<ModuleOp> parent = ModuleOp::create(module.getLoc());
  // The width of `index` can come from the enclosing module.
  if (Attribute layout = module->getParentOp()->getAttr("dlti.dl_spec"))
    parent->getOperation()->setAttr("dlti.dl_spec", layout);
  if (mayConsume)
    module->remove();
  else
    module = module.clone();
  parent->push_back(module);

  auto context = std::make_unique<llvm::LLVMContext>();
  KILN_ASSIGN(auto translated,
              translate(input, module, settings.target,
                        job.options.over(settings.options), *context));
  Artifact ir = serialize(*translated, settings.target.vendor());
  if (isLast) {
    freeLater(std::move(translated));
    freeLater(std::move(context));
    input.freeLater(std::move(parent));
  }
  return ir;
}

llvm::Error Importer::import(gpu::GPUModuleOp module, uint32_t index,
                             StringRef name,
                             std::vector<TargetSettings> targets) {
  // Only lowering depends on the chip.
  bool needsLowering = targets.size() > 1 && findUnlowered(module);
  std::map<std::string, Artifact> translations;
  for (TargetSettings &settings : targets) {
    std::string variant = needsLowering
                              ? text("{0} {1}", settings.target.chip(),
                                     settings.options.text(Option::WaveSize))
                              : vendorName(settings.target.vendor()).str();
    if (!translations.contains(variant)) {
      KILN_ASSIGN(translations[variant],
                  translateOne(module, settings, &settings == &targets.back()));
    }
    modules.push_back({name.str(),
                       settings.target.id(),
                       std::move(settings.options),
                       translations[variant],
                       std::move(settings.links),
                       {index, settings.index}});
  }
  return llvm::Error::success();
}

llvm::Error Importer::run() {
  KILN_ASSIGN(requested, parseTargets(task.targets));
  KILN_ASSIGN(DeviceModules found, input.parse());
  lastModule = found.modules.back();
  for (auto [index, module] : llvm::enumerate(found.modules)) {
    KILN_ASSIGN(auto targets, chooseTargets(module, found.modules.size() == 1));
    KILN_TRY(import(module, index, found.isPlain ? "" : module.getName(),
                    std::move(targets)));
  }
  for (const Target &target : requested)
    if (llvm::none_of(modules, [&](const ImportedModule &module) {
          return StringRef(module.target).starts_with(target.chip());
        }))
      return fail("every module has operations for another vendor than {0}'s",
                  target.id());
  return llvm::Error::success();
}

llvm::Error
importMlir(const Job &job, JobResult &result,
           function_ref<Artifact(llvm::Module &, Vendor)> serialize) {
  Stopwatch stopwatch;
  KILN_TRY(Importer(job, result, serialize).run());
  result.timings.push_back(
      {stageName(Stage::Ir).str(), stopwatch.milliseconds()});
  return llvm::Error::success();
}

} // namespace kiln
