#include "MLIR/Prepare.h"

#include "Target/SourceLine.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Utils/MemRefUtils.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace kiln {

constexpr StringLiteral messageAttribute = "assertion";

/// Upstream has a GPU's assertion only for NVIDIA.
static void trapUnlessTrue(cf::AssertOp assertion) {
  OpBuilder builder(assertion);
  auto choice = scf::IfOp::create(builder, assertion.getLoc(),
                                  assertion.getArg(), /*withElseRegion=*/true);
  builder.setInsertionPointToStart(choice.elseBlock());
  LLVM::Trap::create(builder, assertion.getLoc())
      ->setAttr(messageAttribute, assertion.getMsgAttr());
  assertion.erase();
}

void nameAssertionsInLineTables(gpu::GPUModuleOp module) {
  MLIRContext *context = module.getContext();
  module.walk([&](LLVM::Trap trap) {
    auto message = trap->getAttrOfType<StringAttr>(messageAttribute);
    auto scope = trap->getParentOfType<FunctionOpInterface>()
                     .getLoc()
                     ->findInstanceOf<FusedLocWith<LLVM::DISubprogramAttr>>();
    if (!message || !scope)
      return;
    LLVM::DISubprogramAttr function = scope.getMetadata();
    auto name = StringAttr::get(
        context, trapMessagePrefix + "assertion failed$" + message.getValue());
    auto frame = LLVM::DISubprogramAttr::get(
        context, DistinctAttr::create(UnitAttr::get(context)),
        function.getCompileUnit(), function.getFile(), name, {},
        function.getFile(), 0, 0, function.getSubprogramFlags(),
        function.getType(), {}, {});
    Location place = trap.getLoc();
    if (auto line = place->findInstanceOf<FileLineColLoc>())
      trap->setLoc(
          CallSiteLoc::get(FusedLoc::get({line}, frame, context), place));
  });
}

static bool isContiguous(Value buffer) {
  auto type = dyn_cast<MemRefType>(buffer.getType());
  return type && (type.getLayout().isIdentity() ||
                  (type.hasStaticShape() && type.getNumElements() > 0 &&
                   memref::isStaticShapeAndContiguousRowMajor(type)));
}

/// For all but contiguous buffers, upstream calls a library on the host.
static void copyByElement(memref::CopyOp copy) {
  OpBuilder builder(copy);
  Location place = copy.getLoc();
  SmallVector<Value> sizes;
  for (int64_t axis = 0;
       axis < cast<MemRefType>(copy.getSource().getType()).getRank(); ++axis)
    sizes.push_back(
        builder.createOrFold<memref::DimOp>(place, copy.getSource(), axis));
  auto all = [&](int64_t value) {
    return SmallVector<Value>(
        sizes.size(), arith::ConstantIndexOp::create(builder, place, value));
  };
  scf::buildLoopNest(
      builder, place, all(0), sizes, all(1),
      [&](OpBuilder &inner, Location, ValueRange index) {
        Value element =
            memref::LoadOp::create(inner, place, copy.getSource(), index);
        memref::StoreOp::create(inner, place, element, copy.getTarget(), index);
      });
  copy.erase();
}

static Value castTo(OpBuilder &builder, Type type, Value value) {
  return UnrealizedConversionCastOp::create(builder, value.getLoc(), type,
                                            value)
      .getResult(0);
}

/// A TMA descriptor is a pointer, but only nvgpu's own pass knows that, and it
/// leaves functions alone. The casts cancel against those that it adds.
static void passDescriptorsAsPointers(gpu::GPUModuleOp module) {
  Type pointer = LLVM::LLVMPointerType::get(module.getContext());
  auto isDescriptor = llvm::IsaPred<nvgpu::TensorMapDescriptorType>;
  module.walk([&](func::CallOp call) {
    OpBuilder builder(call);
    for (OpOperand &operand : call->getOpOperands())
      if (isDescriptor(operand.get().getType()))
        operand.set(castTo(builder, pointer, operand.get()));
  });
  for (auto function : module.getOps<FunctionOpInterface>()) {
    SmallVector<Type> types(function.getArgumentTypes());
    if (llvm::none_of(types, isDescriptor))
      continue;
    for (auto [index, type] : llvm::enumerate(types)) {
      if (!isDescriptor(type))
        continue;
      Type descriptor = std::exchange(type, pointer);
      if (function.isExternal())
        continue;
      BlockArgument argument = function.getArgument(index);
      argument.setType(pointer);
      auto builder = OpBuilder::atBlockBegin(argument.getOwner());
      Value typed = castTo(builder, descriptor, argument);
      argument.replaceAllUsesExcept(typed, typed.getDefiningOp());
    }
    function.setType(function.cloneTypeWith(types, function.getResultTypes()));
  }
}

llvm::Error prepareForLowering(ParsedMlir &input, gpu::GPUModuleOp module,
                               const Target &target) {
  SmallVector<Operation *> special;
  module.walk([&](Operation *operation) {
    if (isa<cf::AssertOp, memref::CopyOp, vector::PrintOp>(operation))
      special.push_back(operation);
  });
  module.getContext()
      ->loadDialect<arith::ArithDialect, LLVM::LLVMDialect, scf::SCFDialect>();
  for (Operation *operation : special) {
    if (isa<vector::PrintOp>(operation))
      return input.failAt(operation, "cannot lower 'vector.print', which needs "
                                     "a library on the host; use gpu.printf");
    if (auto assertion = dyn_cast<cf::AssertOp>(operation)) {
      if (target.amd)
        trapUnlessTrue(assertion);
      continue;
    }
    if (!llvm::all_of(operation->getOperandTypes(), llvm::IsaPred<MemRefType>))
      return input.failAt(operation,
                          "cannot lower 'memref.copy' of an unranked "
                          "memref, which needs a library on the host");
    if (!llvm::all_of(operation->getOperands(), isContiguous))
      copyByElement(cast<memref::CopyOp>(operation));
  }
  if (target.nvidia)
    passDescriptorsAsPointers(module);
  return llvm::Error::success();
}

} // namespace kiln
