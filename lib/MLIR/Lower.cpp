#include "MLIR/Lower.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToAMDGPU/ArithToAMDGPU.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/GPUToROCDL/GPUToROCDLPass.h"
#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/AMDGPU/Transforms/Passes.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace kiln {

Operation *findUnlowered(gpu::GPUModuleOp module) {
  Operation *found = nullptr;
  module.getBody()->walk<WalkOrder::PreOrder>([&](Operation *operation) {
    StringRef dialect = operation->getName().getDialectNamespace();
    auto inlinePtx = dialect == "nvvm"
                         ? dyn_cast<NVVM::BasicPtxBuilderInterface>(operation)
                         : nullptr;
    if (llvm::is_contained({"llvm", "rocdl", "nvvm"}, dialect) &&
        (!inlinePtx || inlinePtx.hasIntrinsic()))
      return WalkResult::advance();
    // A cast is left over from the real culprit, so look further.
    bool isCast = isa<UnrealizedConversionCastOp>(operation);
    if (!found || !isCast)
      found = operation;
    return isCast ? WalkResult::advance() : WalkResult::interrupt();
  });
  return found;
}

namespace {
/// Rewrites vector and subgroup operations into those that the GPU conversions
/// cover. convert-vector-to-llvm does the first, but also converts memrefs
/// without knowing the GPU's address spaces.
struct ExpandPass : PassWrapper<ExpandPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ExpandPass)

  explicit ExpandPass(unsigned waveSize) : waveSize(waveSize) {}

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, vector::VectorDialect,
                    LLVM::LLVMDialect>();
  }

  void runOnOperation() override {
    using namespace vector;
    RewritePatternSet patterns(&getContext());
    populateGpuBreakDownSubgroupReducePatterns(patterns, 32, PatternBenefit(2));
    populateGpuLowerSubgroupReduceToShufflePatterns(patterns, waveSize);
    populateGpuLowerClusteredSubgroupReduceToShufflePatterns(patterns,
                                                             waveSize);
    populateVectorToVectorCanonicalizationPatterns(patterns);
    populateVectorMultiReductionLoweringPatterns(
        patterns, VectorMultiReductionLowering::InnerParallel);
    populateVectorScanLoweringPatterns(patterns);
    populateVectorBitCastLoweringPatterns(patterns);
    populateVectorBroadcastLoweringPatterns(patterns);
    populateVectorContractLoweringPatterns(patterns,
                                           VectorContractLowering::Dot);
    populateVectorMaskOpLoweringPatterns(patterns);
    populateVectorShapeCastLoweringPatterns(patterns);
    populateVectorInterleaveLoweringPatterns(patterns);
    populateVectorTransposeLoweringPatterns(patterns,
                                            VectorTransposeLowering::EltWise);
    populateVectorTransferLoweringPatterns(patterns, /*maxTransferRank=*/1);
    populateVectorMaskMaterializationPatterns(patterns,
                                              /*force32BitVectorIndices=*/true);
    populateVectorInsertExtractStridedSliceTransforms(patterns);
    populateVectorStepLoweringPatterns(patterns);
    populateVectorRankReducingFMAPattern(patterns);
    populateVectorGatherLoweringPatterns(patterns);
    populateVectorFromElementsUnrollPatterns(patterns);
    populateVectorToElementsUnrollPatterns(patterns);
    // What does not converge is reported as an operation that is left.
    std::ignore = applyPatternsGreedily(getOperation(), std::move(patterns));
  }

  unsigned waveSize;
};
} // namespace

/// MLIR knows no generic targets; this names the chip that they behave like.
static std::string chipsetOf(const AmdChip &chip) {
  unsigned version = chip.isaVersion();
  return text("gfx{0}{1:x-}{2:x-}", version / 1000, version / 100 % 10,
              version % 100);
}

LogicalResult lower(gpu::GPUModuleOp module, const Target &target,
                    unsigned waveSize) {
  PassManager passes(module.getContext(), gpu::GPUModuleOp::getOperationName());
  passes.enableVerifier(false);
  std::string chipset = target.amd ? chipsetOf(*target.amd) : "";
  if (target.amd) {
    passes.addPass(amdgpu::createAmdgpuEmulateAtomicsPass({chipset}));
    passes.addPass(createArithToAMDGPUConversionPass({chipset}));
  }
  passes.addPass(createConvertVectorToSCFPass(
      VectorTransferToSCFOptions().enableFullUnroll()));
  passes.addPass(std::make_unique<ExpandPass>(waveSize));
  if (target.nvidia)
    passes.addPass(createConvertNVGPUToNVVMPass());
  passes.addPass(memref::createExpandStridedMetadataPass());
  if (target.amd)
    passes.addPass(amdgpu::createAmdgpuResolveStridedMetadataPass());
  passes.addPass(createLowerAffinePass());
  passes.addPass(createSCFToControlFlowPass());
  if (target.amd) {
    passes.addPass(createConvertGpuOpsToROCDLOps(
        {.chipset = chipset, .runtime = gpu::amd::Runtime::HIP}));
  } else {
    passes.addPass(createConvertGpuOpsToNVVMOps());
    passes.addPass(createConvertNVVMToLLVMPass());
  }
  passes.addPass(createReconcileUnrealizedCastsPass());
  return passes.run(module);
}

} // namespace kiln
