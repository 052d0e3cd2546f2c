// Uses HIP as its header declares it. The first argument picks a part.

#include "expect.h"

#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>

#include <cstring>
#include <string>
#include <thread>
#include <vector>

__constant__ int factors[2] = {2, 3};
__device__ int total;
__device__ int pair[2] = {2, 3};
__managed__ int shared = 5;

struct Step {
  char scale;
  double add;
};

extern "C" __global__ void __launch_bounds__(256) apply(int *data, Step step) {
  extern __shared__ int tile[];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x] = data[i];
  __syncthreads();
  data[i] = tile[blockDim.x - 1 - threadIdx.x] * step.scale + step.add;
}

template <int Index>
__global__ void count() {
  atomicAdd(&total, factors[Index]);
  atomicAdd(&shared, pair[0] / 2);
}

static void memory() {
  int *device, *pinned, *managed, plain[4] = {1, 2, 3, 4}, back[4];
  OK(hipMalloc(&device, 16));
  OK(hipHostMalloc(&pinned, 16));
  OK(hipMallocManaged(&managed, 16));
  OK(hipHostRegister(plain, 16, 0));
  for (int *data : {device, pinned, managed, plain}) {
    OK(hipMemcpy(data, plain, 16, hipMemcpyDefault));
    apply<<<1, 4, 16>>>(data, {2, 1});
    OK(hipMemcpyAsync(back, data, 16, hipMemcpyDefault, nullptr));
    CHECK(back[0] == 9 && back[3] == 3);
  }
  OK(hipHostUnregister(plain));
  CHECK(hipHostUnregister(plain) == hipErrorHostMemoryNotRegistered);

  hipPointerAttribute_t where;
  OK(hipPointerGetAttributes(&where, device + 1));
  CHECK(where.memoryType == hipMemoryTypeDevice && !where.isManaged);
  OK(hipPointerGetAttributes(&where, pinned));
  CHECK(where.memoryType == hipMemoryTypeHost && where.hostPointer == pinned);
  CHECK(hipPointerGetAttributes(&where, back) == hipErrorInvalidValue);

  OK(hipMemsetD32(device, 7, 4));
  OK(hipMemsetD16(device + 1, 1, 2));
  OK(hipMemset(device + 2, 1, 4));
  OK(hipMemcpyDtoH(back, device, 16));
  CHECK(back[0] == 7 && back[1] == 0x10001 && back[2] == 0x1010101);
  char *rows, text[7] = {};
  size_t pitch;
  OK(hipMallocPitch((void **)&rows, &pitch, 3, 2));
  OK(hipMemcpy2D(rows, pitch, "abcdef", 3, 3, 2, hipMemcpyHostToDevice));
  OK(hipMemset2D(rows + 1, pitch, '-', 1, 2));
  OK(hipMemcpy2D(text, 3, rows, pitch, 3, 2, hipMemcpyDeviceToHost));
  CHECK(std::string(text) == "a-cd-f");

  CHECK(hipMemcpy(back, device + 1, 16, hipMemcpyDeviceToHost) ==
        hipErrorInvalidValue);
  CHECK(hipMemset(device, 0, 17) == hipErrorInvalidValue);
  CHECK(hipMalloc(&rows, size_t(1) << 62) == hipErrorOutOfMemory && !rows);
  OK(hipFree(device));
  CHECK(hipFree(device) == hipErrorInvalidValue);
  CHECK(hipPeekAtLastError() == hipErrorInvalidValue);
  CHECK(hipGetLastError() == hipErrorInvalidValue && !hipGetLastError());
  CHECK(hipMemcpy(device, back, 4, hipMemcpyHostToDevice) != hipSuccess);
  OK(hipHostFree(pinned));
}

static void symbols() {
  int value = 10;
  size_t size;
  OK(hipMemcpyToSymbol(factors, &value, 4, 4));
  ++shared;
  std::thread other([] { count<0><<<2, 3>>>(); });
  count<1><<<dim3(2, 2), dim3(1, 2, 3)>>>();
  other.join();
  OK(hipMemcpyFromSymbol(&value, total, 4));
  CHECK(value == 6 * 2 + 24 * 10 && shared == 36);
  OK(hipGetSymbolSize(&size, factors));
  CHECK(size == 8);
  CHECK(hipMemcpyToSymbol(factors, &value, 4, 5) == hipErrorInvalidValue);
  CHECK(hipGetSymbolSize(&size, value) == hipErrorInvalidSymbol);
}

static void streams() {
  hipStream_t stream;
  hipEvent_t start, stop;
  unsigned flags;
  float time = -1;
  OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  OK(hipStreamGetFlags(stream, &flags));
  CHECK(flags == hipStreamNonBlocking);
  OK(hipEventCreate(&start));
  OK(hipEventCreate(&stop));
  CHECK(hipEventElapsedTime(&time, start, stop) == hipErrorInvalidHandle);
  hipExtLaunchKernelGGL(count<0>, 1, 1, 0, stream, start, stop, 0);
  OK(hipStreamWaitEvent(hipStreamPerThread, stop, 0));
  OK(hipEventElapsedTime(&time, start, stop));
  CHECK(time > 0 && shared == 6);
  OK(hipStreamAddCallback(
      stream, [](hipStream_t, hipError_t, void *) { shared = 0; }, nullptr, 0));
  OK(hipStreamSynchronize(stream));
  CHECK(shared == 0);
  OK(hipStreamDestroy(stream));
  CHECK(hipStreamQuery(stream) == hipErrorInvalidHandle);
}

static void queries() {
  hipDeviceProp_t all;
  OK(hipGetDeviceProperties(&all, 0));
  CHECK(hipGetDeviceProperties(&all, 1) == hipErrorInvalidDevice);
  std::printf("%s %s %d.%d wave%d\n", all.name, all.gcnArchName, all.major,
              all.minor, all.warpSize);
  CHECK(all.arch.hasDoubles && all.arch.has3dGrid && !all.arch.hasFunnelShift);
  CHECK(all.sharedMemPerBlock == 65536 && all.cooperativeLaunch &&
        !all.integrated);
  for (auto [attribute, expected] :
       {std::pair{hipDeviceAttributeWarpSize, all.warpSize},
        {hipDeviceAttributeComputeCapabilityMajor, all.major},
        {hipDeviceAttributeComputeCapabilityMinor, all.minor},
        {hipDeviceAttributeMultiprocessorCount, all.multiProcessorCount},
        {hipDeviceAttributePhysicalMultiProcessorCount, 4},
        {hipDeviceAttributeMaxThreadsPerBlock, 1024},
        {hipDeviceAttributeMaxThreadsPerMultiProcessor,
         all.maxThreadsPerMultiProcessor},
        {hipDeviceAttributeMaxBlockDimZ, all.maxThreadsDim[2]},
        {hipDeviceAttributeMaxGridDimX, all.maxGridSize[0]},
        {hipDeviceAttributeMaxGridDimZ, all.maxGridSize[2]},
        {hipDeviceAttributeMaxSharedMemoryPerBlock, 65536},
        {hipDeviceAttributeMaxSharedMemoryPerMultiprocessor, 65536},
        {hipDeviceAttributeMaxRegistersPerBlock, all.regsPerBlock},
        {hipDeviceAttributeClockRate, all.clockRate},
        {hipDeviceAttributeMemoryBusWidth, all.memoryBusWidth},
        {hipDeviceAttributeL2CacheSize, all.l2CacheSize},
        {hipDeviceAttributeTextureAlignment, all.textureAlignment},
        {hipDeviceAttributeCanMapHostMemory, all.canMapHostMemory},
        {hipDeviceAttributeCooperativeLaunch, 1},
        {hipDeviceAttributeManagedMemory, all.managedMemory}}) {
    int value;
    OK(hipDeviceGetAttribute(&value, attribute, 0));
    CHECK(value == expected);
  }
  hipFuncAttributes kernel;
  int blocks, block, version;
  OK(hipFuncGetAttributes(&kernel, (void *)apply));
  CHECK(kernel.maxThreadsPerBlock == 256 && kernel.numRegs > 0);
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, apply, 256, 0));
  CHECK(blocks == all.maxThreadsPerMultiProcessor / 256);
  // Fewer waves than there are SIMDs.
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, apply, 32, 60000));
  CHECK(blocks == (all.major == 9 ? 1 : 2));
  OK(hipOccupancyMaxPotentialBlockSize(&blocks, &block, apply));
  CHECK(block == 256);
  OK(hipRuntimeGetVersion(&version));
  CHECK(version / 100000 == HIP_VERSION / 100000);
}

static void modules(const char *path) {
  hipModule_t module;
  hipFunction_t function;
  hipDeviceptr_t variable;
  size_t size;
  CHECK(hipModuleLoad(&module, "absent") == hipErrorFileNotFound);
  OK(hipModuleLoad(&module, path));
  CHECK(hipModuleGetFunction(&function, module, "count") == hipErrorNotFound);
  OK(hipModuleGetFunction(&function, module, "apply"));
  OK(hipModuleGetGlobal(&variable, &size, module, "pair"));
  struct {
    void *data;
    Step step;
  } packed = {variable, {1, 10}};
  void *each[] = {&packed.data, &packed.step};
  size = sizeof packed;
  void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed,
                   HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
  OK(hipModuleLaunchKernel(function, 1, 1, 1, 2, 1, 1, 8, 0, each, nullptr));
  OK(hipModuleLaunchKernel(function, 1, 1, 1, 2, 1, 1, 8, 0, nullptr, extra));
  OK(hipExtModuleLaunchKernel(function, 2, 1, 1, 2, 1, 1, 8, 0, each, nullptr));
  int back[2];
  OK(hipMemcpyDtoH(back, variable, 8));
  CHECK(back[0] == 33 && back[1] == 32);
  OK(hipModuleUnload(module));
  CHECK(hipModuleLaunchKernel(function, 1, 1, 1, 2, 1, 1, 8, 0, each, 0));
}

static void faults() {
  int *data;
  CHECK(hipDestroyTextureObject(nullptr) == hipErrorNotSupported);
  OK(hipMalloc(&data, 16));
  apply<<<1, 512, 2048>>>(data, {});
  CHECK(hipGetLastError() == hipErrorInvalidConfiguration);
  apply<<<1, 1, 65537>>>(data, {});
  CHECK(hipGetLastError() == hipErrorInvalidValue);
  OK(hipDeviceSynchronize());
  apply<<<1, 5, 20>>>(data, {});
  CHECK(hipDeviceSynchronize() == hipErrorLaunchFailure);
  CHECK(hipMemset(data, 0, 4) == hipErrorLaunchFailure);
  OK(hipDeviceReset());
  count<0><<<1, 1>>>();
  OK(hipDeviceSynchronize());
  CHECK(shared == 6);
}

int main(int, char **argv) {
  std::string part = argv[1];
  part == "memory"    ? memory()
  : part == "symbols" ? symbols()
  : part == "streams" ? streams()
  : part == "queries" ? queries()
  : part == "faults"  ? faults()
                      : modules(argv[1]);
}
