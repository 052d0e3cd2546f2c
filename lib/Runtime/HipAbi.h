// HIP's binary interface, as far as kiln calls it or stands in for it. The
// names are hip_runtime_api.h's; runs of fields that kiln leaves zero are
// arrays. Tests compare it with the headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace kiln::hip {

/// The keys of hipModuleLaunchKernel's `extra`.
enum LaunchKey : uintptr_t { BufferPointer = 1, BufferSize = 2, End = 3 };

/// As hipRuntimeGetVersion gives it, without the patch number.
constexpr int version(int major, int minor) {
  return (major * 10'000'000) + (minor * 100'000);
}

/// What hipGetDeviceProperties fills, in every release.
struct PropertiesR0000 {
  std::array<char, 256> name;
  size_t totalGlobalMem, sharedMemPerBlock;
  int regsPerBlock, warpSize, maxThreadsPerBlock;
  std::array<int, 3> maxThreadsDim, maxGridSize;
  int clockRate, memoryClockRate, memoryBusWidth;
  size_t totalConstMem;
  int major, minor, multiProcessorCount, l2CacheSize;
  int maxThreadsPerMultiProcessor, computeMode, clockInstructionRate;
  unsigned arch;
  std::array<int, 4> concurrencyAndPci;
  size_t maxSharedMemoryPerMultiProcessor;
  int isMultiGpuBoard, canMapHostMemory, gcnArch;
  std::array<char, 256> gcnArchName;
  int integrated, cooperativeLaunch;
  std::array<int, 8> cooperationAndTextures;
  std::array<void *, 2> hdpRegisters;
  size_t memPitch, textureAlignment, texturePitchAlignment;
  std::array<int, 9> boardFlags;
  int managedMemory;
  std::array<int, 4> pagingFlags;
};

/// What hipGetDevicePropertiesR0600 fills, which HIP 6 and later call instead.
struct PropertiesR0600 {
  std::array<char, 256> name;
  std::array<char, 16> uuid;
  std::array<char, 12> windowsIdentifiers;
  size_t totalGlobalMem, sharedMemPerBlock;
  int regsPerBlock, warpSize;
  size_t memPitch;
  int maxThreadsPerBlock;
  std::array<int, 3> maxThreadsDim, maxGridSize;
  int clockRate;
  size_t totalConstMem;
  int major, minor;
  size_t textureAlignment, texturePitchAlignment;
  int deviceOverlap, multiProcessorCount, kernelExecTimeoutEnabled, integrated;
  int canMapHostMemory, computeMode;
  std::array<int, 40> textureLimits;
  size_t surfaceAlignment;
  std::array<int, 7> concurrencyAndPci;
  int unifiedAddressing, memoryClockRate, memoryBusWidth, l2CacheSize;
  int persistingL2CacheMaxSize, maxThreadsPerMultiProcessor;
  std::array<int, 3> priorityAndCacheFlags;
  size_t sharedMemPerMultiprocessor;
  int regsPerMultiprocessor, managedMemory;
  std::array<int, 8> boardFlags;
  int cooperativeLaunch, cooperativeMultiDeviceLaunch;
  size_t sharedMemPerBlockOptin;
  std::array<int, 2> pagingFlags;
  int maxBlocksPerMultiProcessor, accessPolicyMaxWindowSize;
  size_t reservedSharedMemPerBlock;
  int hostRegisterSupported;
  std::array<int, 3> sharingFlags;
  int memoryPoolsSupported;
  std::array<int, 103> laterFlagsAndReserve;
  std::array<char, 256> gcnArchName;
  size_t maxSharedMemoryPerMultiProcessor;
  int clockInstructionRate;
  unsigned arch;
  std::array<void *, 2> hdpRegisters;
  std::array<int, 6> revisionFlags;
};

static_assert(sizeof(PropertiesR0000) == 792 &&
              offsetof(PropertiesR0000, gcnArchName) == 396);
static_assert(sizeof(PropertiesR0600) == 1472 &&
              offsetof(PropertiesR0600, gcnArchName) == 1160);

} // namespace kiln::hip
