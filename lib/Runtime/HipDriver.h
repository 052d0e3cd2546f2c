// The calls that kiln makes to libamdhip64. A test checks each name and type
// against hip_runtime_api.h.
#pragma once

#include "Runtime/SharedLibrary.h"

// NOLINTBEGIN(readability-identifier-naming): HIP's names.
struct ihipModule_t;
struct ihipModuleSymbol_t;
struct ihipStream_t;
// NOLINTEND(readability-identifier-naming)

namespace kiln {

struct HipDriver {
  template <typename... Arguments>
  using Call = SharedLibrary::Function<Arguments...>;

  Call<unsigned> init{"hipInit"};
  Call<int *> countDevices{"hipGetDeviceCount"};
  Call<int *> getVersion{"hipRuntimeGetVersion"};
  Call<int *> getDevice{"hipGetDevice"};
  Call<int> setDevice{"hipSetDevice"};
  Call<> synchronize{"hipDeviceSynchronize"};
  Call<> clearError{"hipGetLastError"};
  Call<ihipModule_t **, const void *> loadModule{"hipModuleLoadData"};
  Call<ihipModule_t *> unloadModule{"hipModuleUnload"};
  Call<ihipModuleSymbol_t **, ihipModule_t *, const char *> getFunction{
      "hipModuleGetFunction"};
  Call<void **, size_t *, ihipModule_t *, const char *> getGlobal{
      "hipModuleGetGlobal"};
  Call<void **, size_t> allocate{"hipMalloc"};
  Call<void *> free{"hipFree"};
  Call<void *, void *, size_t> copyToDevice{"hipMemcpyHtoD"};
  Call<void *, void *, size_t> copyFromDevice{"hipMemcpyDtoH"};
  Call<ihipModuleSymbol_t *, unsigned, unsigned, unsigned, unsigned, unsigned,
       unsigned, unsigned, ihipStream_t *, void **, void **>
      launch{"hipModuleLaunchKernel"};

  llvm::Error bindTo(const SharedLibrary &library) {
    return library.bind(init, countDevices, getVersion, getDevice, setDevice,
                        synchronize, clearError, loadModule, unloadModule,
                        getFunction, getGlobal, allocate, free, copyToDevice,
                        copyFromDevice, launch);
  }
};

} // namespace kiln
