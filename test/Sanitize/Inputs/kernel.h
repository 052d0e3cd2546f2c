#pragma once

#include <hip/hip_runtime.h>

// `out` and `flags` are zeros, nothing has written `fresh`, and `n` is 10.
#define KERNEL(name)                                                           \
  extern "C" __global__ void name(int *out, int *flags, int *fresh, int n)
#define T int(threadIdx.x)
#define G int(blockIdx.x)
#define AGENT __HIP_MEMORY_SCOPE_AGENT
#define WORKGROUP __HIP_MEMORY_SCOPE_WORKGROUP
