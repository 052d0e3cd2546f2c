// Questions about a kernel: its figures and its occupancy.

#include "StandIn.h"

namespace kiln::hip {
namespace {

/// hipFuncAttributes.
struct FunctionAttributes {
  int binaryVersion, cacheModeCA;
  size_t constSizeBytes, localSizeBytes;
  int maxDynamicSharedSizeBytes, maxThreadsPerBlock, numRegs;
  int preferredShmemCarveout, ptxVersion;
  size_t sharedSizeBytes;
};

} // namespace

uint64_t dynamicSharedLimit(const Kernel &kernel) {
  uint64_t all = gpu().target.amd->family.ldsPerComputeUnit;
  return all - std::min(all, kernel.facts.report.sharedBytes.value_or(0));
}

static FunctionAttributes attributesOf(const Kernel &kernel) {
  const KernelReport &report = kernel.facts.report;
  return {.localSizeBytes = report.stackBytes.value_or(0),
          .maxDynamicSharedSizeBytes = int(dynamicSharedLimit(kernel)),
          .maxThreadsPerBlock = int(report.maxBlockSize.value_or(1024)),
          .numRegs = int(report.registers.value_or(0)),
          .sharedSizeBytes = report.sharedBytes.value_or(0)};
}

HIP_CALL Code hipFuncGetAttributes(FunctionAttributes *attributes,
                                   const void *stub) {
  KernelRef kernel;
  Code code = findKernel(__func__, stub, kernel);
  return code ? code : answer(attributes, attributesOf(*kernel));
}

HIP_CALL Code hipFuncGetAttribute(int *value, unsigned which,
                                  const Kernel *kernel) {
  if (!findFunction(kernel))
    return finish(InvalidHandle);
  FunctionAttributes all = attributesOf(*kernel);
  // In the order of hipFunction_attribute.
  std::array values = {all.maxThreadsPerBlock,
                       int(all.sharedSizeBytes),
                       int(all.constSizeBytes),
                       int(all.localSizeBytes),
                       all.numRegs,
                       all.ptxVersion,
                       all.binaryVersion,
                       all.cacheModeCA,
                       all.maxDynamicSharedSizeBytes,
                       all.preferredShmemCarveout};
  return which < values.size() ? answer(value, values[which])
                               : finish(InvalidValue);
}

HIP_CALL const char *hipKernelNameRef(const Kernel *kernel) {
  return findFunction(kernel) ? kernel->launchName().c_str() : nullptr;
}

HIP_CALL const char *hipKernelNameRefByPtr(const void *stub) {
  KernelRef kernel;
  return findKernel(__func__, stub, kernel) ? nullptr
                                            : kernel->launchName().c_str();
}

// Hints, which AMD's GPUs have no use for either.
HIP_CALL Code hipFuncSetAttribute() { return finish(Success); }
HIP_CALL Code hipFuncSetCacheConfig() { return finish(Success); }
HIP_CALL Code hipFuncSetSharedMemConfig() { return finish(Success); }

int activeBlocks(const Kernel &kernel, int blockSize, size_t sharedBytes) {
  if (!kernel.facts.demand || sharedBytes > dynamicSharedLimit(kernel))
    return 0;
  Demand demand = *kernel.facts.demand;
  demand.blockSize = blockSize;
  demand.maxBlockSize = attributesOf(kernel).maxThreadsPerBlock;
  demand.sharedBytes += sharedBytes;
  return int(computeOccupancy(gpu().target, demand).blocks);
}

static Code answerActiveBlocks(int *blocks, const Kernel &kernel, int blockSize,
                               size_t sharedBytes) {
  return blockSize > 0
             ? answer(blocks, activeBlocks(kernel, blockSize, sharedBytes))
             : finish(InvalidValue);
}

static Code answerBestBlock(int *grid, int *block, const Kernel &kernel,
                            size_t sharedBytes, int limit) {
  int largest = attributesOf(kernel).maxThreadsPerBlock;
  if (limit > 0)
    largest = std::min(largest, limit);
  auto blocks = [&](int size) {
    return activeBlocks(kernel, size, sharedBytes);
  };
  int best = largest;
  int wave = int(kernel.facts.report.waveSize.value_or(64));
  for (int size = largest / wave * wave; size > 0; size -= wave)
    if (blocks(size) * size > blocks(best) * best)
      best = size;
  Code code = answer(block, best);
  return code ? code : answer(grid, blocks(best) * processorCount);
}

HIP_CALL Code hipOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks,
                                                           const void *stub,
                                                           int blockSize,
                                                           size_t sharedBytes) {
  KernelRef kernel;
  Code code = findKernel(__func__, stub, kernel);
  return code ? code
              : answerActiveBlocks(blocks, *kernel, blockSize, sharedBytes);
}
HIP_ALIAS(hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
          hipOccupancyMaxActiveBlocksPerMultiprocessor);

HIP_CALL Code hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
    int *blocks, const Kernel *kernel, int blockSize, size_t sharedBytes) {
  return findFunction(kernel)
             ? answerActiveBlocks(blocks, *kernel, blockSize, sharedBytes)
             : finish(InvalidHandle);
}
HIP_ALIAS(hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
          hipModuleOccupancyMaxActiveBlocksPerMultiprocessor);

HIP_CALL Code hipOccupancyMaxPotentialBlockSize(int *grid, int *block,
                                                const void *stub,
                                                size_t sharedBytes, int limit) {
  KernelRef kernel;
  Code code = findKernel(__func__, stub, kernel);
  return code ? code
              : answerBestBlock(grid, block, *kernel, sharedBytes, limit);
}

HIP_CALL Code hipModuleOccupancyMaxPotentialBlockSize(int *grid, int *block,
                                                      const Kernel *kernel,
                                                      size_t sharedBytes,
                                                      int limit) {
  return findFunction(kernel)
             ? answerBestBlock(grid, block, *kernel, sharedBytes, limit)
             : finish(InvalidHandle);
}
HIP_ALIAS(hipModuleOccupancyMaxPotentialBlockSizeWithFlags,
          hipModuleOccupancyMaxPotentialBlockSize);

} // namespace kiln::hip
