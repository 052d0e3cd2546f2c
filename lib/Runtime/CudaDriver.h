// The calls that kiln makes to libcuda. A test checks each name, type and
// constant against cuda.h.
#pragma once

#include "Runtime/SharedLibrary.h"

// NOLINTBEGIN(readability-identifier-naming): cuda.h's names.
struct CUctx_st;
struct CUmod_st;
struct CUfunc_st;
struct CUstream_st;
// NOLINTEND(readability-identifier-naming)

namespace kiln {

struct CudaDriver {
  template <typename... Arguments>
  using Call = SharedLibrary::Function<Arguments...>;
  using Pointer = unsigned long long;

  // CUdevice_attribute.
  static constexpr int majorVersion = 75;
  static constexpr int minorVersion = 76;
  // CUfunction_attribute.
  static constexpr int maxDynamicSharedBytes = 8;

  Call<unsigned> init{"cuInit"};
  Call<int, const char **> errorName{"cuGetErrorName"};
  Call<int, const char **> errorString{"cuGetErrorString"};
  Call<int *> getVersion{"cuDriverGetVersion"};
  Call<int *> countDevices{"cuDeviceGetCount"};
  Call<int *, int> getDevice{"cuDeviceGet"};
  Call<int *, int, int> getAttribute{"cuDeviceGetAttribute"};
  Call<CUctx_st **, int> retainContext{"cuDevicePrimaryCtxRetain"};
  Call<int> releaseContext{"cuDevicePrimaryCtxRelease_v2"};
  Call<CUctx_st *> pushContext{"cuCtxPushCurrent_v2"};
  Call<CUctx_st **> popContext{"cuCtxPopCurrent_v2"};
  Call<> synchronize{"cuCtxSynchronize"};
  Call<CUmod_st **, const void *> loadModule{"cuModuleLoadData"};
  Call<CUmod_st *> unloadModule{"cuModuleUnload"};
  Call<CUfunc_st **, CUmod_st *, const char *> getFunction{
      "cuModuleGetFunction"};
  Call<Pointer *, size_t *, CUmod_st *, const char *> getGlobal{
      "cuModuleGetGlobal_v2"};
  Call<CUfunc_st *, int, int> setAttribute{"cuFuncSetAttribute"};
  Call<Pointer *, size_t> allocate{"cuMemAlloc_v2"};
  Call<Pointer> free{"cuMemFree_v2"};
  Call<Pointer, const void *, size_t> copyToDevice{"cuMemcpyHtoD_v2"};
  Call<void *, Pointer, size_t> copyFromDevice{"cuMemcpyDtoH_v2"};
  Call<CUfunc_st *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
       unsigned, CUstream_st *, void **, void **>
      launch{"cuLaunchKernel"};

  llvm::Error bindTo(const SharedLibrary &library) {
    return library.bind(init, errorName, errorString, getVersion, countDevices,
                        getDevice, getAttribute, retainContext, releaseContext,
                        pushContext, popContext, synchronize, loadModule,
                        unloadModule, getFunction, getGlobal, setAttribute,
                        allocate, free, copyToDevice, copyFromDevice, launch);
  }
};

} // namespace kiln
