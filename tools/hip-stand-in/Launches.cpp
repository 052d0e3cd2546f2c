// Launching kernels.

#include "PerThread.h"
#include "Work.h"

#include "Runtime/HipAbi.h"
#include "Support/Text.h"

namespace kiln::hip {
namespace {

struct Configuration {
  Dim3 grid, block;
  size_t sharedBytes;
  Stream *stream;
};

/// hipLaunchAttribute.
struct LaunchAttribute {
  enum Id : int { Cooperative = 2, ClusterSize = 4 };
  int id;
  alignas(8) std::array<unsigned, 16> value;
};

/// hipLaunchConfig_t, and HIP_LAUNCH_CONFIG with `unsigned` for `Size`.
template <typename Size>
struct ExtendedConfiguration {
  Dim3 grid, block;
  Size sharedBytes;
  Stream *stream;
  const LaunchAttribute *attributes;
  unsigned attributeCount;
};

} // namespace

/// A launch's arguments may themselves launch. Not a vector, because programs
/// launch from destructors, after those of thread-local objects have run.
static thread_local std::array<Configuration, 32> configurations;
static thread_local size_t depth = 0;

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

/// HIP ignores the value of a `local` pointer of OpenCL C, and gives each one
/// as many bytes as the pointer itself has.
static void placeLocalPointers(const char *call, const Kernel &kernel,
                               Launch &launch) {
  uint64_t fixed = kernel.facts.report.sharedBytes.value_or(0), end = fixed;
  for (auto [index, parameter] : llvm::enumerate(kernel.parameters)) {
    if (!parameter.localAlignment || parameter.size > sizeof end)
      continue;
    end = llvm::alignTo(end, parameter.localAlignment);
    std::memcpy(&launch.arguments[parameter.offset], &end, parameter.size);
    end += parameter.size;
    printInProgram(
        {{Severity::Warning,
          text("{0}: argument {1} of {2} is a local pointer, whose value HIP "
               "ignores",
               call, index, kernel.shownName())}});
  }
  launch.shape.dynamicSharedBytes += end - fixed;
}

Code checkCooperative(const char *call, const Launch &launch) {
  KernelRef kernel = launch.kernel.lock();
  if (!kernel)
    return finish(InvalidHandle);
  const auto &[x, y, z] = launch.shape.grid;
  const Extent &block = launch.shape.block;
  uint64_t wanted = llvm::SaturatingMultiply<uint64_t>(uint64_t(x) * y, z);
  uint64_t room =
      processorCount * activeBlocks(*kernel, block[0] * block[1] * block[2],
                                    launch.shape.dynamicSharedBytes);
  if (wanted <= room)
    return Success;
  return refuse(call, CooperativeLaunchTooLarge,
                "the device holds {0} of {1} at once, not {2}",
                countOf(room, "workgroup"), kernel->shownName(), wanted);
}

Checked launchOf(const char *call, const LaunchParameters *parameters,
                 bool isCooperative) {
  if (!parameters)
    return finish(InvalidValue);
  const auto &[block, extra, function, grid, arguments, sharedBytes] =
      *parameters;
  KernelRef kernel = findFunction(function);
  if (Code code = kernel ? pendingFault() : findKernel(call, function, kernel))
    return code;
  if (sharedBytes > dynamicSharedLimit(*kernel))
    return refuse(call,
                  isCooperative ? CooperativeLaunchTooLarge : InvalidValue,
                  "{0} has room for {1} of dynamic shared memory, not {2}",
                  kernel->shownName(),
                  countOf(dynamicSharedLimit(*kernel), "byte"), sharedBytes);
  Launch launch{function,
                kernel,
                {.grid = {grid.x, grid.y, grid.z},
                 .block = {block.x, block.y, block.z},
                 .dynamicSharedBytes = sharedBytes,
                 .cooperative = isCooperative}};
  Code code =
      finish(call, InvalidConfiguration, kernel->checkShape(launch.shape));
  if (!code && isCooperative)
    code = checkCooperative(call, launch);
  if (!code)
    code = finish(call, InvalidValue,
                  pack(*kernel, arguments, extra).moveInto(launch.arguments));
  if (code)
    return code;
  placeLocalPointers(call, *kernel, launch);
  return launch;
}

Code perform(const char *call, const Launch &launch) {
  KernelRef kernel = launch.kernel.lock();
  if (!kernel)
    return refuse(call, InvalidHandle, "the kernel has been unloaded");
  return poison(
      nullptr, LaunchFailure,
      kernel->module->launch(*kernel, launch.shape, launch.arguments));
}

static Code launch(const char *call, const void *function,
                   const Configuration &configuration, void **arguments,
                   void **extra = nullptr, bool isCooperative = false) {
  const auto &[grid, block, sharedBytes, stream] = configuration;
  LaunchParameters parameters = {
      block, extra,     function,
      grid,  arguments, unsigned(std::min<size_t>(sharedBytes, UINT32_MAX))};
  return submit(call, stream, launchOf(call, &parameters, isCooperative));
}

template <typename Size>
static Code launchExtended(const char *call, const void *function,
                           const ExtendedConfiguration<Size> &given,
                           void **arguments, void **extra) {
  if (given.attributeCount && !given.attributes)
    return finish(InvalidValue);
  bool isCooperative = false;
  for (const auto &[id, value] :
       llvm::ArrayRef(given.attributes, given.attributeCount)) {
    if (id == LaunchAttribute::Cooperative)
      isCooperative = value[0];
    else if (id != LaunchAttribute::ClusterSize)
      return refuse(call, InvalidValue,
                    "the launch attribute {0} is not supported", id);
    else if (value[0] != 1 || value[1] != 1 || value[2] != 1)
      return refuse(call, InvalidConfiguration,
                    "{0} has no clusters of workgroups", gpu().target.id());
  }
  return launch(call, function,
                {given.grid, given.block, given.sharedBytes, given.stream},
                arguments, extra, isCooperative);
}

static Code timed(const char *call, Stream *stream, Event *start, Event *stop,
                  llvm::function_ref<Code()> work) {
  auto record = [&](Event *event) {
    return event ? submit(call, stream, EventRecord{event}) : Success;
  };
  Code code = record(start);
  if (code == Success)
    code = work();
  return code ? code : record(stop);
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
  return launch(__func__, stub, {grid, block, sharedBytes, stream}, arguments);
}
HIP_PER_THREAD(hipLaunchKernel)

HIP_CALL Code hipLaunchCooperativeKernel(const void *stub, Dim3 grid,
                                         Dim3 block, void **arguments,
                                         unsigned sharedBytes, Stream *stream) {
  return launch(__func__, stub, {grid, block, sharedBytes, stream}, arguments,
                nullptr, /*isCooperative=*/true);
}
HIP_PER_THREAD(hipLaunchCooperativeKernel)

HIP_CALL Code hipLaunchKernelExC(const ExtendedConfiguration<size_t> *given,
                                 const void *stub, void **arguments) {
  return given ? launchExtended(__func__, stub, *given, arguments, nullptr)
               : finish(InvalidConfiguration);
}

HIP_CALL Code hipExtLaunchKernel(const void *stub, Dim3 grid, Dim3 block,
                                 void **arguments, size_t sharedBytes,
                                 Stream *stream, Event *start, Event *stop) {
  return timed(__func__, stream, start, stop, [&] {
    return hipLaunchKernel(stub, grid, block, arguments, sharedBytes, stream);
  });
}

HIP_CALL Code hipModuleLaunchKernel(const Kernel *kernel, uint32_t gridX,
                                    uint32_t gridY, uint32_t gridZ,
                                    uint32_t blockX, uint32_t blockY,
                                    uint32_t blockZ, uint32_t sharedBytes,
                                    Stream *stream, void **arguments,
                                    void **extra) {
  if (!findFunction(kernel))
    return finish(InvalidHandle);
  return launch(
      __func__, kernel,
      {{gridX, gridY, gridZ}, {blockX, blockY, blockZ}, sharedBytes, stream},
      arguments, extra);
}

HIP_CALL Code hipModuleLaunchCooperativeKernel(
    const Kernel *kernel, uint32_t x, uint32_t y, uint32_t z, uint32_t width,
    uint32_t height, uint32_t depth, uint32_t sharedBytes, Stream *stream,
    void **arguments) {
  if (!findFunction(kernel))
    return finish(InvalidHandle);
  return launch(__func__, kernel,
                {{x, y, z}, {width, height, depth}, sharedBytes, stream},
                arguments, nullptr, /*isCooperative=*/true);
}

HIP_CALL Code hipDrvLaunchKernelEx(const ExtendedConfiguration<unsigned> *given,
                                   const Kernel *kernel, void **arguments,
                                   void **extra) {
  if (!findFunction(kernel))
    return finish(InvalidHandle);
  return given ? launchExtended(__func__, kernel, *given, arguments, extra)
               : finish(InvalidValue);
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
  return timed(__func__, stream, start, stop, [&] {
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

} // namespace kiln::hip
