/* A driver for two sm_90 GPUs, written against cuda.h, so that its symbols and
 * types are NVIDIA's. It checks what the documentation demands of a caller,
 * saves what it is given to load, and logs launches instead of running them. */

#include <assert.h>
#include <cuda.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int ready, retained, allocations, modules, allowedShared = 48 << 10;
static __thread int pushed;
#define IN_CONTEXT(result) (assert(pushed == 1 && retained), result)

__attribute__((destructor)) static void everythingWasGivenBack(void) {
  assert(!pushed && !retained && !allocations && !modules);
}

CUresult cuInit(unsigned flags) {
  ready = !flags;
  return getenv("NO_GPU") ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}
CUresult cuGetErrorName(CUresult error, const char **name) {
  *name = error == CUDA_ERROR_NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : NULL;
  return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuGetErrorString(CUresult error, const char **text) {
  *text = error == CUDA_ERROR_NO_DEVICE ? "no GPU" : NULL;
  return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
static int driverVersion(void) {
  return getenv("DRIVER") ? atoi(getenv("DRIVER")) : CUDA_VERSION;
}
CUresult cuDriverGetVersion(int *version) {
  return *version = driverVersion(), 0;
}
CUresult cuDeviceGetCount(int *count) { return assert(ready), *count = 2, 0; }
/* A handle need not be its ordinal. */
CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  return *device = 100 + ordinal, 0;
}
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which,
                              CUdevice device) {
  assert(device >= 100);
  assert(which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ||
         which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0;
  return 0;
}
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  return assert(device >= 100), ++retained, *context = (CUcontext)&retained, 0;
}
CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return assert(device >= 100), --retained, 0;
}
CUresult cuCtxPushCurrent(CUcontext context) {
  return assert(context == (CUcontext)&retained), ++pushed, 0;
}
CUresult cuCtxPopCurrent(CUcontext *context) { return --pushed, 0; }
CUresult cuCtxSynchronize(void) {
  return IN_CONTEXT(getenv("FAULT") ? CUDA_ERROR_ILLEGAL_ADDRESS : 0);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  const Elf64_Ehdr *elf = image;
  assert((size_t)image % 8 == 0 && elf->e_machine == EM_CUDA);
  if (getenv("REFUSE") || driverVersion() / 1000 < CUDA_VERSION / 1000)
    return IN_CONTEXT(CUDA_ERROR_INVALID_IMAGE);
  size_t sections = elf->e_shoff + elf->e_shnum * elf->e_shentsize;
  size_t segments = elf->e_phoff + elf->e_phnum * elf->e_phentsize;
  FILE *file = fopen("loaded.cubin", "w");
  fwrite(image, 1, sections > segments ? sections : segments, file);
  fclose(file);
  return IN_CONTEXT((++modules, *module = (CUmodule)&modules, 0));
}
CUresult cuModuleUnload(CUmodule module) { return IN_CONTEXT((--modules, 0)); }
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module,
                             const char *name) {
  assert(module == (CUmodule)&modules);
  return IN_CONTEXT((*function = (CUfunction)strdup(name), 0));
}
CUresult cuModuleGetGlobal(CUdeviceptr *pointer, size_t *size, CUmodule module,
                           const char *name) {
  return IN_CONTEXT(CUDA_ERROR_NOT_FOUND);
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which,
                            int value) {
  assert(which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  return IN_CONTEXT((allowedShared = value, 0));
}

CUresult cuMemAlloc(CUdeviceptr *pointer, size_t size) {
  assert(size);
  return IN_CONTEXT((++allocations, *pointer = (CUdeviceptr)malloc(size), 0));
}
CUresult cuMemFree(CUdeviceptr pointer) {
  return IN_CONTEXT((--allocations, free((void *)pointer), 0));
}
CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) {
  return IN_CONTEXT((memcpy((void *)to, from, size), 0));
}
CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) {
  return IN_CONTEXT((memcpy(to, (void *)from, size), 0));
}

/* Every kernel takes (int *out, int x), and stores -x. */
CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY,
                        unsigned gridZ, unsigned blockX, unsigned blockY,
                        unsigned blockZ, unsigned shared, CUstream stream,
                        void **parameters, void **extra) {
  assert(shared <= allowedShared && !stream && !extra);
  fprintf(stderr, "%s %u,%u,%u %u,%u,%u %u\n", (char *)function, gridX, gridY,
          gridZ, blockX, blockY, blockZ, shared);
  **(int **)parameters[0] = -*(int *)parameters[1];
  return IN_CONTEXT(0);
}
