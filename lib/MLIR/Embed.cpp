#include "MLIR/Embed.h"

#include "MLIR/Parse.h"
#include "MLIR/TargetAttributes.h"
#include "MLIR/Translate.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;

namespace kiln {

static gpu::CompilationTarget formatOf(const GpuObject &object) {
  switch (object.format) {
  case GpuObject::Bitcode:
    return gpu::CompilationTarget::Offload;
  case GpuObject::Assembly:
    return gpu::CompilationTarget::Assembly;
  case GpuObject::Binary:
    return gpu::CompilationTarget::Binary;
  case GpuObject::Fatbin:
    break;
  }
  return gpu::CompilationTarget::Fatbin;
}

static NamedAttrList toAttributes(Builder &builder,
                                  ArrayRef<NamedFigure> figures) {
  NamedAttrList list;
  for (const auto &[name, value] : figures)
    list.set(name, builder.getI64IntegerAttr(static_cast<int64_t>(value)));
  return list;
}

static gpu::KernelTableAttr
kernelTable(gpu::GPUModuleOp module, const GpuObject &object, Vendor vendor) {
  Builder builder(module.getContext());
  SymbolTable symbols(module);
  SmallVector<gpu::KernelMetadataAttr> kernels;
  for (const GpuKernel &kernel : object.kernels) {
    // A replacement may have added a kernel, whose type is then not known.
    auto function = symbols.lookup<FunctionOpInterface>(kernel.name);
    if (!function)
      continue;
    NamedAttrList metadata = toAttributes(builder, kernel.figures);
    // Upstream writes -1 where there is no size.
    auto orUnset = [&](const std::optional<SmallVector<int32_t, 3>> &sizes) {
      return builder.getDenseI32ArrayAttr(
          sizes.value_or(SmallVector<int32_t, 3>(3, -1)));
    };
    if (vendor == Vendor::Amd) {
      metadata.set("reqd_workgroup_size", orUnset(declaredBlockSize(function)));
      metadata.set(
          "workgroup_size_hint",
          orUnset(readBlockSize(function->getAttr("work_group_size_hint"))));
    }
    kernels.push_back(gpu::KernelMetadataAttr::get(
        function, metadata.getDictionary(module.getContext())));
  }
  return kernels.empty()
             ? nullptr
             : gpu::KernelTableAttr::get(module.getContext(), kernels);
}

static gpu::ObjectAttr objectAttribute(gpu::GPUModuleOp module,
                                       const GpuObject &object,
                                       const TargetSettings &settings) {
  Builder builder(module.getContext());
  NamedAttrList properties = toAttributes(builder, object.times);
  properties.set(
      "O", builder.getI32IntegerAttr(static_cast<int32_t>(object.optLevel)));
  if (settings.wantsLog)
    properties.set("ISACompilerLog", builder.getStringAttr(object.log));
  return gpu::ObjectAttr::get(
      attributeFor(settings, module.getContext()), formatOf(object),
      builder.getStringAttr(object.bytes.str()),
      properties.getDictionary(module.getContext()),
      kernelTable(module, object, settings.target.vendor()));
}

/// Whether the input has locations that mean more than a place in its text.
static bool hasOwnLocations(ModuleOp root) {
  return root
      .walk([](Operation *operation) {
        auto place = dyn_cast<FileLineColLoc>(operation->getLoc());
        return isa<UnknownLoc>(operation->getLoc()) ||
                       (place && place.getFilename() == inputLabel)
                   ? WalkResult::advance()
                   : WalkResult::interrupt();
      })
      .wasInterrupted();
}

llvm::Error embedObjects(const Artifact &source, const EmbedTask &task,
                         JobResult &result) {
  ParsedMlir input(source, "", result);
  KILN_ASSIGN(std::vector<Target> requested, parseTargets(task.targets));
  KILN_ASSIGN(DeviceModules found, input.parse());
  for (auto [index, module] : llvm::enumerate(found.modules)) {
    std::vector<std::string> alreadyReported;
    KILN_ASSIGN(auto targets, targetsOf(module, requested, alreadyReported));
    SmallVector<Attribute> objects;
    std::string name = module.getName().str();
    for (const GpuObject &object : task.objects) {
      if (object.place.module != index)
        continue;
      objects.push_back(
          objectAttribute(module, object, targets.at(object.place.target)));
      if (found.isPlain)
        name = object.name;
    }
    if (objects.empty())
      continue;
    OpBuilder builder(module);
    gpu::BinaryOp::create(builder, module.getLoc(), name,
                          module.getOffloadingHandlerAttr(), objects);
    module.erase();
  }
  std::string printed;
  llvm::raw_string_ostream stream(printed);
  found.root.print(
      stream, OpPrintingFlags().enableDebugInfo(hasOwnLocations(found.root)));
  result.made = Blob(std::move(printed));
  return llvm::Error::success();
}

} // namespace kiln
