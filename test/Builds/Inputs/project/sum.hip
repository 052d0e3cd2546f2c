#include "shared.h"

__global__ void sum(int *total, const int *values) {
  __shared__ int parts[64];
  parts[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  atomicAdd(total, parts[blockDim.x - 1 - threadIdx.x]);
}

int sumOnDevice(const int *values, int count) {
  int *total, result = 0;
  (void)hipMallocManaged(&total, sizeof *total);
  *total = 0;
  sum<<<1, count>>>(total, values);
  (void)hipMemcpy(&result, total, sizeof result, hipMemcpyDeviceToHost);
  return result;
}
