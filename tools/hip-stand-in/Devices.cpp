// Questions about the one device.

#include "Capture.h"

#include "Runtime/HipAbi.h"

#include <unistd.h>

namespace kiln::hip {

constexpr const char *busId = "0000:00:00.0";

uint64_t memoryBytes() {
  return uint64_t(::sysconf(_SC_PHYS_PAGES)) * ::getpagesize();
}

/// The chip's limits are its own. Clocks and cache sizes are nominal.
template <typename Properties>
static Properties describeDevice() {
  constexpr int gigahertz = 1'000'000;
  // hipDeviceArch_t's bits for atomics, doubles, votes, shuffles, system fences
  // and 3D grids.
  constexpr unsigned features = 0b1001'0111'1111'1111;
  const Target &target = gpu().target;
  const AmdFamily &family = target.amd->family;
  Properties all{};
  device()->name.copy(all.name.data(), all.name.size() - 1);
  target.id().copy(all.gcnArchName.data(), all.gcnArchName.size() - 1);
  all.major = target.amd->isaVersion() / 1000;
  all.minor = target.amd->isaVersion() / 100 % 10;
  all.arch = features;
  all.warpSize = family.waveSize;
  all.multiProcessorCount = processorCount;
  all.maxThreadsPerBlock = 1024;
  all.maxThreadsDim = {1024, 1024, 1024};
  all.maxGridSize = {INT32_MAX, 65536, 65536};
  all.maxThreadsPerMultiProcessor = 4 * family.wavesPerSimd * family.waveSize;
  all.regsPerBlock = 65536;
  all.sharedMemPerBlock = family.ldsPerComputeUnit;
  all.maxSharedMemoryPerMultiProcessor = family.ldsPerComputeUnit;
  all.totalGlobalMem = memoryBytes();
  all.totalConstMem = all.memPitch = INT32_MAX;
  all.textureAlignment = all.texturePitchAlignment = 256;
  all.clockRate = all.memoryClockRate = all.clockInstructionRate = gigahertz;
  all.memoryBusWidth = 64;
  all.l2CacheSize = 4 << 20;
  all.canMapHostMemory = all.managedMemory = all.cooperativeLaunch = 1;
  return all;
}

static PropertiesR0600 currentProperties() {
  auto all = describeDevice<PropertiesR0600>();
  all.sharedMemPerMultiprocessor = all.sharedMemPerBlockOptin =
      all.sharedMemPerBlock;
  all.regsPerMultiprocessor = all.regsPerBlock;
  all.maxBlocksPerMultiProcessor =
      all.maxThreadsPerMultiProcessor / all.maxThreadsPerBlock;
  all.unifiedAddressing = all.hostRegisterSupported = 1;
  all.memoryPoolsSupported = 1;
  device()->name.copy(all.uuid.data(), all.uuid.size());
  return all;
}

template <typename T>
static Code answerFor(int ordinal, T *output, std::type_identity_t<T> value) {
  return ordinal == 0 ? answer(output, value) : finish(InvalidDevice);
}

HIP_CALL Code hipGetDevicePropertiesR0600(PropertiesR0600 *all, int ordinal) {
  return answerFor(ordinal, all, currentProperties());
}

HIP_CALL Code hipGetDeviceProperties(PropertiesR0000 *all, int ordinal) {
  auto old = describeDevice<PropertiesR0000>();
  unsigned isa = gpu().target.amd->isaVersion();
  old.gcnArch = (old.major * 100) + (old.minor * 10) + (isa % 100);
  return answerFor(ordinal, all, old);
}
HIP_ALIAS(hipGetDevicePropertiesR0000, hipGetDeviceProperties);

HIP_CALL Code hipDeviceGetUuid(std::array<char, 16> *uuid, int ordinal) {
  return answerFor(ordinal, uuid, currentProperties().uuid);
}

HIP_CALL Code hipDeviceGetAttribute(int *value, int attribute, int ordinal) {
  PropertiesR0600 all = currentProperties();
  constexpr int dieCount = 1;
  int registersPerThread =
      gpu().target.amd->family.accumulators == Accumulators::SharedFile ? 512
                                                                        : 256;
  // By their number in hipDeviceAttribute_t. The others are about features that
  // the device lacks.
  const std::map<int, uint64_t> values = {
      {3, all.canMapHostMemory},
      {5, all.clockRate},
      {10, all.cooperativeLaunch},
      {19, all.l2CacheSize},
      {23, all.major},
      {24, all.managedMemory},
      {25, all.maxBlocksPerMultiProcessor},
      {26, all.maxThreadsDim[0]},
      {27, all.maxThreadsDim[1]},
      {28, all.maxThreadsDim[2]},
      {29, all.maxGridSize[0]},
      {30, all.maxGridSize[1]},
      {31, all.maxGridSize[2]},
      {55, all.maxThreadsDim[0]},
      {56, all.maxThreadsPerBlock},
      {57, all.maxThreadsPerMultiProcessor},
      {58, all.memPitch},
      {59, all.memoryBusWidth},
      {60, all.memoryClockRate},
      {61, all.minor},
      {63, all.multiProcessorCount},
      {71, all.regsPerBlock},
      {72, all.regsPerMultiprocessor},
      {74, all.sharedMemPerBlock},
      {75, all.sharedMemPerBlockOptin},
      {76, all.sharedMemPerMultiprocessor},
      {81, all.textureAlignment},
      {82, all.texturePitchAlignment},
      {83, all.totalConstMem},
      {84, all.totalGlobalMem},
      {85, all.unifiedAddressing},
      {87, all.warpSize},
      {88, all.memoryPoolsSupported},
      {90, all.hostRegisterSupported},
      {10000, all.clockInstructionRate},
      {10002, all.maxSharedMemoryPerMultiProcessor},
      {10015, all.multiProcessorCount},
      {10017, all.clockInstructionRate},
      {10018, dieCount},
      {10019, registersPerThread},
  };
  if (attribute < 0 || (attribute > 91 && attribute < 10000) ||
      attribute > 10020)
    return finish(__func__, InvalidValue,
                  fail("the attribute {0} is not known", attribute));
  auto found = values.find(attribute);
  return answerFor(
      ordinal, value,
      found == values.end() ? 0 : std::min<uint64_t>(found->second, INT32_MAX));
}

HIP_CALL Code hipInit() {
  device();
  return finish(Success);
}

HIP_CALL Code hipRuntimeGetVersion(int *number) {
  const void *caller = __builtin_return_address(0);
  if (isLinkedTo(caller, 5))
    return answer(number, version(5, 2));
  return answer(number, isLinkedTo(caller, 6) ? version(6, 3) : version(7, 1));
}
HIP_ALIAS(hipDriverGetVersion, hipRuntimeGetVersion);

HIP_CALL Code hipGetDeviceCount(int *count) { return answer(count, 1); }

HIP_CALL Code hipGetDevice(int *ordinal) { return answer(ordinal, 0); }
HIP_ALIAS(hipChooseDevice, hipGetDevice);
HIP_ALIAS(hipChooseDeviceR0000, hipGetDevice);
HIP_ALIAS(hipChooseDeviceR0600, hipGetDevice);
HIP_ALIAS(hipCtxGetDevice, hipGetDevice);

HIP_CALL Code hipSetDevice(int ordinal) {
  return finish(ordinal == 0 ? Success : InvalidDevice);
}

HIP_CALL Code hipDeviceGet(int *handle, int ordinal) {
  return answerFor(ordinal, handle, 0);
}

HIP_CALL Code hipSetValidDevices(const int *ordinals, int count) {
  if (count < 0 || count > 1 || (count && !ordinals))
    return finish(InvalidValue);
  return hipSetDevice(count ? *ordinals : 0);
}

HIP_CALL Code hipDeviceSynchronize() {
  Code code = refuseDuringAnyCapture(__func__, StreamCaptureUnsupported);
  return code ? code : pendingFault();
}
HIP_ALIAS(hipCtxSynchronize, hipDeviceSynchronize);

HIP_CALL Code hipDeviceReset() {
  freeAllMemory();
  unloadRegisteredBinaries();
  clearFault();
  return finish(Success);
}

static Code answerText(char *buffer, int size, int ordinal,
                       const std::string &value) {
  if (!buffer || size <= 0)
    return finish(InvalidValue);
  buffer[value.copy(buffer, size - 1)] = '\0';
  return hipSetDevice(ordinal);
}

HIP_CALL Code hipDeviceGetName(char *name, int size, int ordinal) {
  return answerText(name, size, ordinal, device()->name);
}

HIP_CALL Code hipDeviceGetPCIBusId(char *id, int size, int ordinal) {
  return answerText(id, size, ordinal, busId);
}

HIP_CALL Code hipDeviceGetByPCIBusId(int *ordinal, const char *id) {
  // The number of the function, after the dot, is optional.
  auto slot = [](llvm::StringRef whole) { return whole.split('.').first; };
  return id && slot(id) == slot(busId) ? answer(ordinal, 0)
                                       : finish(InvalidValue);
}

HIP_CALL Code hipDeviceTotalMem(size_t *bytes, int ordinal) {
  return answerFor(ordinal, bytes, memoryBytes());
}

HIP_CALL Code hipDeviceComputeCapability(int *major, int *minor, int ordinal) {
  PropertiesR0600 all = currentProperties();
  Code code = answerFor(ordinal, major, all.major);
  return code ? code : answer(minor, all.minor);
}

HIP_CALL Code hipDeviceCanAccessPeer(int *can, int ordinal, int peer) {
  return answerFor(ordinal | peer, can, 0);
}

/// A device is not its own peer.
HIP_CALL Code hipDeviceEnablePeerAccess() { return finish(InvalidDevice); }
HIP_ALIAS(hipDeviceDisablePeerAccess, hipDeviceEnablePeerAccess);

HIP_CALL Code hipDeviceGetStreamPriorityRange(int *least, int *greatest) {
  if (least)
    *least = 1;
  if (greatest)
    *greatest = -1;
  return finish(Success);
}

/// The device has one context, whose handle is the device's address.
HIP_CALL Code hipCtxGetCurrent(void **context) {
  return answer(context, device().get());
}
HIP_ALIAS(hipCtxCreate, hipCtxGetCurrent);
HIP_ALIAS(hipDevicePrimaryCtxRetain, hipCtxGetCurrent);

HIP_CALL Code hipCtxSetCurrent(void *context) {
  return finish(!context || context == device().get() ? Success : InvalidValue);
}
HIP_ALIAS(hipCtxDestroy, hipCtxSetCurrent);
HIP_ALIAS(hipCtxPushCurrent, hipCtxSetCurrent);
HIP_ALIAS(hipDevicePrimaryCtxRelease, hipSetDevice);

HIP_CALL Code hipCtxPopCurrent(void **context) {
  return context ? hipCtxGetCurrent(context) : finish(Success);
}

} // namespace kiln::hip
