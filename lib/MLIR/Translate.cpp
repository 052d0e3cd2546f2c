#include "MLIR/Translate.h"

#include "MLIR/IrFault.h"
#include "MLIR/Lower.h"
#include "MLIR/Prepare.h"
#include "MLIR/Progress.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/IR/Instruction.h"

using namespace mlir;

namespace kiln {

constexpr StringLiteral ireeBlockSize = "llvmgpu_workgroup_size";

/// Of several, the last wins.
constexpr StringLiteral blockSizeAttributes[] = {
    "known_block_size", "gpu.known_block_size",
    ireeBlockSize,      "reqd_work_group_size",
    "nvvm.reqntid",     "rocdl.reqd_work_group_size"};

std::optional<SmallVector<int32_t, 3>> readBlockSize(Attribute given) {
  if (!given)
    return std::nullopt;
  SmallVector<int64_t, 3> sizes;
  if (auto dense = dyn_cast<DenseI32ArrayAttr>(given))
    llvm::append_range(sizes, dense.asArrayRef());
  else if (auto wide = dyn_cast<DenseI64ArrayAttr>(given))
    llvm::append_range(sizes, wide.asArrayRef());
  else if (auto elements = dyn_cast<DenseIntElementsAttr>(given))
    for (const APInt &size : elements)
      sizes.push_back(size.trySExtValue().value_or(0));
  else if (auto array = dyn_cast<ArrayAttr>(given))
    for (Attribute size : array)
      sizes.push_back(isa<IntegerAttr>(size)
                          ? cast<IntegerAttr>(size).getValue().getSExtValue()
                          : 0);
  if (sizes.empty() || sizes.size() > 3 ||
      llvm::any_of(sizes, [](int64_t size) { return size < 1 || size > 1024; }))
    return std::nullopt;
  sizes.resize(3, 1);
  if (sizes[0] * sizes[1] * sizes[2] > 1024)
    return std::nullopt;
  return SmallVector<int32_t, 3>(sizes.begin(), sizes.end());
}

std::optional<SmallVector<int32_t, 3>> declaredBlockSize(Operation *function) {
  for (StringRef name : llvm::reverse(blockSizeAttributes))
    if (auto sizes = readBlockSize(function->getAttr(name)))
      return sizes;
  return std::nullopt;
}

/// Turns any of the ways to mark a kernel and its size into the vendor's own.
static llvm::Error markKernel(ParsedMlir &input, LLVM::LLVMFuncOp function,
                              Vendor vendor) {
  bool amd = vendor == Vendor::Amd;
  bool isKernel = function->hasAttr(ireeBlockSize);
  for (StringRef mark : {"gpu.kernel", "rocdl.kernel", "nvvm.kernel"})
    isKernel |= function->removeAttr(mark) != nullptr;
  if (!isKernel || function.isExternal())
    return llvm::Error::success();
  if (!isa<LLVM::LLVMVoidType>(function.getFunctionType().getReturnType()))
    return input.failAt(function,
                        text("'{0}' is marked as a kernel, but a kernel "
                             "cannot have a result",
                             function.getName()));
  Builder builder(function.getContext());
  function->setAttr(amd ? "rocdl.kernel" : "nvvm.kernel",
                    builder.getUnitAttr());

  StringRef required = amd ? "rocdl.reqd_work_group_size" : "nvvm.reqntid";
  for (StringRef name : blockSizeAttributes) {
    Attribute given = function->removeAttr(name);
    if (!given)
      continue;
    auto sizes = readBlockSize(given);
    if (!sizes)
      return input.failAt(function,
                          text("{0} must be one to three positive integers, "
                               "with a product of at most 1024",
                               name));
    // PTX does not allow a maximum beside a required size.
    if (!amd)
      function->removeAttr("nvvm.maxntid");
    function->setAttr(required, builder.getDenseI32ArrayAttr(*sizes));
    if (amd)
      function->setAttr(
          "rocdl.flat_work_group_size",
          builder.getStringAttr(
              text("{0},{0}", (*sizes)[0] * (*sizes)[1] * (*sizes)[2])));
  }
  return llvm::Error::success();
}

static LogicalResult addLineTables(gpu::GPUModuleOp module, Vendor vendor) {
  PassManager passes(module.getContext());
  passes.enableVerifier(false);
  // ptxas does not optimise PTX that has debug sections.
  passes.addPass(LLVM::createDIScopeForLLVMFuncOpPass(
      {vendor == Vendor::Amd ? LLVM::DIEmissionKind::LineTablesOnly
                             : LLVM::DIEmissionKind::DebugDirectivesOnly}));
  if (failed(passes.run(module->getParentOp())))
    return failure();
  nameAssertionsInLineTables(module);
  return success();
}

static llvm::Error lowerFully(ParsedMlir &input, gpu::GPUModuleOp module,
                              const Target &target, const Options &options) {
  KILN_TRY(prepareForLowering(input, module, target));
  // Each pass, and each use of a pattern, is such an action.
  MLIRContext *context = module.getContext();
  context->registerActionHandler([&](function_ref<void()> perform,
                                     const tracing::Action &action) {
    ArrayRef<IRUnit> units = action.getContextIRUnits();
    auto *operation = units.empty() ? nullptr : dyn_cast<Operation *>(units[0]);
    if (!operation)
      return perform();
    MlirProgress lowering([&, place = operation->getLoc(),
                           name = operation->getName()] {
      return input.locate(
          place,
          text("cannot lower '{0}' for {1}: MLIR's own lowering fails on it",
               name.getStringRef(), target.id()));
    });
    perform();
  });
  llvm::scope_exit unregister([&] { context->registerActionHandler(nullptr); });

  unsigned waveSize = target.amd ? options.integer(Option::WaveSize)
                                       .value_or(target.amd->family.waveSize)
                                 : 32;
  if (failed(lower(module, target, waveSize)))
    return input.takeError();
  if (Operation *left = findUnlowered(module))
    return input.failAt(left,
                        text("cannot lower '{0}' for {1}",
                             left->getName().getStringRef(), target.id()));
  // A pattern may have taken types that what it makes cannot have.
  for (Operation &symbol : *module.getBody())
    if (failed(verify(&symbol)))
      return llvm::handleErrors(input.takeError(), [&](DiagnosticError &error) {
        error.diagnostic.message.insert(
            0, text("cannot lower this for {0}: ", target.id()));
        return fail(std::move(error.diagnostic));
      });
  return llvm::Error::success();
}

/// MLIR's verifier leaves much to LLVM's, which knows only the lines that the
/// IR has. So a module with a fault is translated again, with lines.
static llvm::Error blameOperation(ParsedMlir &input, gpu::GPUModuleOp module,
                                  Vendor vendor, const std::string &cause) {
  Diagnostic error =
      input.locate(module.getLoc(), "invalid for LLVM: " + cause);
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> withLines;
  if (succeeded(addLineTables(module, vendor)))
    withLines = translateModuleToLLVMIR(module, context, "kiln",
                                        /*disableVerification=*/true);
  const llvm::Instruction *culprit =
      withLines ? findFault(*withLines).instruction : nullptr;
  if (culprit && culprit->getDebugLoc()) {
    error.line = culprit->getDebugLoc().getLine();
    error.column = culprit->getDebugLoc().getCol();
  }
  return fail(std::move(error));
}

llvm::Expected<std::unique_ptr<llvm::Module>>
translate(ParsedMlir &input, gpu::GPUModuleOp module, const Target &target,
          const Options &options, llvm::LLVMContext &context) {
  MlirProgress translating([&, place = module.getLoc()] {
    return input.locate(
        place, "MLIR's translation to LLVM IR fails on this module; "
               "an operation may have operands that its intrinsic lacks");
  });
  if (findUnlowered(module))
    KILN_TRY(lowerFully(input, module, target, options));

  MLIRContext *dialects = module.getContext();
  dialects->getOrLoadDialect(target.amd ? "rocdl" : "nvvm");
  for (auto function : module.getOps<LLVM::LLVMFuncOp>())
    KILN_TRY(markKernel(input, function, target.vendor()));
  // Translation takes default alignments and offsets from the layout.
  module->setAttr(
      LLVM::LLVMDialect::getDataLayoutAttrName(),
      StringAttr::get(
          dialects,
          llvm::Triple(vendorTriple(target.vendor())).computeDataLayout()));
  if (options.flag(Option::Debug) &&
      failed(addLineTables(module, target.vendor())))
    return input.takeError();

  auto translated = translateModuleToLLVMIR(module, context, "kiln",
                                            /*disableVerification=*/true);
  if (!translated)
    return input.takeError();
  if (std::string cause = findFault(*translated).cause; !cause.empty())
    return blameOperation(input, module, target.vendor(), cause);
  return translated;
}

} // namespace kiln
