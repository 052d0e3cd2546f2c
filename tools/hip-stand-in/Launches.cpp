// Launching kernels, and asking about them.

#include "StandIn.h"

#include "Runtime/HipAbi.h"
#include "Support/Text.h"

namespace kiln::hip {
namespace {

struct Configuration {
  Dim3 grid, block;
  size_t sharedBytes;
  Stream *stream;
};

/// hipFuncAttributes.
struct FunctionAttributes {
  int binaryVersion, cacheModeCA;
  size_t constSizeBytes, localSizeBytes;
  int maxDynamicSharedSizeBytes, maxThreadsPerBlock, numRegs;
  int preferredShmemCarveout, ptxVersion;
  size_t sharedSizeBytes;
};

} // namespace

/// A launch's arguments may themselves launch. Not a vector, because programs
/// launch from destructors, after those of thread-local objects have run.
static thread_local std::array<Configuration, 32> configurations;
static thread_local size_t depth = 0;

static uint64_t dynamicSharedLimit(const Kernel &kernel) {
  uint64_t all = gpu().target.amd->family.ldsPerComputeUnit;
  return all - std::min(all, kernel.facts.report.sharedBytes.value_or(0));
}

static llvm::Expected<std::string> pack(const Kernel &kernel, void **arguments,
                                        void **extra) {
  if (arguments && extra)
    return fail("give the arguments as kernelParams or as extra, not both");
  if (!extra)
    return kernel.pack({arguments, arguments ? kernel.parameters.size() : 0});
  if (addressOf(extra[0]) != BufferPointer ||
      addressOf(extra[2]) != BufferSize || addressOf(extra[4]) != End ||
      !extra[3])
    return fail("extra must hold HIP_LAUNCH_PARAM_BUFFER_POINTER, _BUFFER_SIZE "
                "and _END, in this order");
  size_t size = extra[1] ? *static_cast<size_t *>(extra[3]) : 0;
  if (size < kernel.packedSize())
    return fail("{0} takes {1} of arguments, not {2}", kernel.shownName(),
                countOf(kernel.packedSize(), "byte"), size);
  return llvm::StringRef(static_cast<char *>(extra[1]), kernel.packedSize())
      .str();
}

static Code launch(const char *call, const Kernel &kernel,
                   const Configuration &launch, void **arguments,
                   void **extra) {
  if (Code earlier = pendingFault())
    return earlier;
  if (!isValid(launch.stream))
    return finish(InvalidHandle);
  if (launch.sharedBytes > dynamicSharedLimit(kernel))
    return finish(call, InvalidValue,
                  fail("{0} has room for {1} of dynamic shared memory, not {2}",
                       kernel.shownName(),
                       countOf(dynamicSharedLimit(kernel), "byte"),
                       launch.sharedBytes));
  LaunchShape shape{{launch.grid.x, launch.grid.y, launch.grid.z},
                    {launch.block.x, launch.block.y, launch.block.z},
                    static_cast<uint32_t>(launch.sharedBytes)};
  if (Code code = finish(call, InvalidConfiguration, kernel.checkShape(shape)))
    return code;
  std::string packed;
  if (Code code = finish(call, InvalidValue,
                         pack(kernel, arguments, extra).moveInto(packed)))
    return code;
  return poison(nullptr, LaunchFailure,
                kernel.module->launch(kernel, shape, packed));
}

static Code timed(Event *start, Event *stop, llvm::function_ref<Code()> work) {
  Code code = start ? hipEventRecord(start, nullptr) : Success;
  if (code == Success)
    code = work();
  return code == Success && stop ? hipEventRecord(stop, nullptr) : code;
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
HIP_CALL Code __hipPushCallConfiguration(Dim3 grid, Dim3 block,
                                         size_t sharedBytes, Stream *stream) {
  if (depth == configurations.size())
    return finish(__func__, InvalidConfiguration,
                  fail("launches are nested more than {0} deep", depth));
  configurations[depth++] = {grid, block, sharedBytes, stream};
  return finish(Success);
}

HIP_CALL Code __hipPopCallConfiguration(Dim3 *grid, Dim3 *block,
                                        size_t *sharedBytes, Stream **stream) {
  Configuration top = depth ? configurations[--depth] : Configuration{};
  std::tie(*grid, *block, *sharedBytes, *stream) =
      std::tie(top.grid, top.block, top.sharedBytes, top.stream);
  return finish(Success);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

HIP_CALL Code hipLaunchKernel(const void *stub, Dim3 grid, Dim3 block,
                              void **arguments, size_t sharedBytes,
                              Stream *stream) {
  const Kernel *kernel = nullptr;
  if (Code code = findKernel(__func__, stub, kernel))
    return code;
  return launch(__func__, *kernel, {grid, block, sharedBytes, stream},
                arguments, nullptr);
}
HIP_PER_THREAD(hipLaunchKernel);

HIP_CALL Code hipExtLaunchKernel(const void *stub, Dim3 grid, Dim3 block,
                                 void **arguments, size_t sharedBytes,
                                 Stream *stream, Event *start, Event *stop) {
  return timed(start, stop, [&] {
    return hipLaunchKernel(stub, grid, block, arguments, sharedBytes, stream);
  });
}

HIP_CALL Code hipModuleLaunchKernel(const Kernel *kernel, uint32_t gridX,
                                    uint32_t gridY, uint32_t gridZ,
                                    uint32_t blockX, uint32_t blockY,
                                    uint32_t blockZ, uint32_t sharedBytes,
                                    Stream *stream, void **arguments,
                                    void **extra) {
  if (!isLoaded(kernel))
    return finish(InvalidHandle);
  return launch(
      __func__, *kernel,
      {{gridX, gridY, gridZ}, {blockX, blockY, blockZ}, sharedBytes, stream},
      arguments, extra);
}

/// Its grid counts threads.
HIP_CALL Code hipExtModuleLaunchKernel(const Kernel *kernel, uint32_t x,
                                       uint32_t y, uint32_t z, uint32_t blockX,
                                       uint32_t blockY, uint32_t blockZ,
                                       size_t sharedBytes, Stream *stream,
                                       void **arguments, void **extra,
                                       Event *start, Event *stop) {
  Dim3 block = {std::min(x, blockX), std::min(y, blockY), std::min(z, blockZ)};
  if (!block.x || !block.y || !block.z || sharedBytes > UINT32_MAX)
    return finish(InvalidValue);
  if (x % block.x || y % block.y || z % block.z)
    return finish(__func__, NotSupported,
                  fail("the emulator launches only whole workgroups"));
  return timed(start, stop, [&] {
    return hipModuleLaunchKernel(kernel, x / block.x, y / block.y, z / block.z,
                                 block.x, block.y, block.z, sharedBytes, stream,
                                 arguments, extra);
  });
}
/// HIP 5 declares it with C++ linkage.
HIP_CALL decltype(hipExtModuleLaunchKernel)
    mangledExtModuleLaunchKernel __asm__(
        "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_"
        "tPPvS4_P11ihipEvent_tS6_j")
        __attribute__((alias("hipExtModuleLaunchKernel")));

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
  const Kernel *kernel = nullptr;
  Code code = findKernel(__func__, stub, kernel);
  return code ? code : answer(attributes, attributesOf(*kernel));
}

HIP_CALL Code hipFuncGetAttribute(int *value, unsigned which,
                                  const Kernel *kernel) {
  if (!isLoaded(kernel))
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

// Hints, which AMD's GPUs have no use for either.
HIP_CALL Code hipFuncSetAttribute() { return finish(Success); }
HIP_CALL Code hipFuncSetCacheConfig() { return finish(Success); }
HIP_CALL Code hipFuncSetSharedMemConfig() { return finish(Success); }

static int activeBlocks(const Kernel &kernel, int blockSize,
                        size_t sharedBytes) {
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
  const Kernel *kernel = nullptr;
  Code code = findKernel(__func__, stub, kernel);
  return code ? code
              : answerActiveBlocks(blocks, *kernel, blockSize, sharedBytes);
}
HIP_ALIAS(hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
          hipOccupancyMaxActiveBlocksPerMultiprocessor);

HIP_CALL Code hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
    int *blocks, const Kernel *kernel, int blockSize, size_t sharedBytes) {
  return isLoaded(kernel)
             ? answerActiveBlocks(blocks, *kernel, blockSize, sharedBytes)
             : finish(InvalidHandle);
}
HIP_ALIAS(hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
          hipModuleOccupancyMaxActiveBlocksPerMultiprocessor);

HIP_CALL Code hipOccupancyMaxPotentialBlockSize(int *grid, int *block,
                                                const void *stub,
                                                size_t sharedBytes, int limit) {
  const Kernel *kernel = nullptr;
  Code code = findKernel(__func__, stub, kernel);
  return code ? code
              : answerBestBlock(grid, block, *kernel, sharedBytes, limit);
}

HIP_CALL Code hipModuleOccupancyMaxPotentialBlockSize(int *grid, int *block,
                                                      const Kernel *kernel,
                                                      size_t sharedBytes,
                                                      int limit) {
  return isLoaded(kernel)
             ? answerBestBlock(grid, block, *kernel, sharedBytes, limit)
             : finish(InvalidHandle);
}
HIP_ALIAS(hipModuleOccupancyMaxPotentialBlockSizeWithFlags,
          hipModuleOccupancyMaxPotentialBlockSize);

} // namespace kiln::hip
