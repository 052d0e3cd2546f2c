// Uses what ties device code to the host and to the device libraries, and
// checks each result. It compiles as CUDA and as HIP.

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#define SHUFFLE_XOR(x, mask) __shfl_xor(x, mask)
#else
#include <cuda_runtime.h>
#define GPU(name) cuda##name
#define SHUFFLE_XOR(x, mask) __shfl_xor_sync(~0u, x, mask)
#endif

#include <cmath>
#include <cstdio>

constexpr int blocks = 4, threads = 128;

struct Results {
  int total, neighbours[threads], mirrored[threads], called[threads];
  double math[threads];
};
__device__ Results results;
__constant__ int weights[4];

template <typename T>
__host__ __device__ T mixture(T x) {
  return sin(x) + exp(-x) + log(x + 1) + pow(x, T(1.5)) + erf(x);
}
__device__ __noinline__ int twice(int x) { return 2 * x; }
__device__ __noinline__ int negated(int x) { return -x; }

__global__ void everything(char first, double step) {
  __shared__ int tile[threads];
  int i = threadIdx.x;
  tile[i] = first + i;
  __syncthreads();
  atomicAdd(&results.total, weights[i % 4]);
  results.mirrored[i] = tile[threads - 1 - i];
  results.neighbours[i] = SHUFFLE_XOR(i, 1);
  int (*volatile function)(int) = i % 3 ? twice : negated;
  results.called[i] = function(i);
  results.math[i] = mixture(i * step) + mixture(float(i * step));
}

int main() {
  const int given[] = {1, 2, 3, 4};
  Results got = {};
  int status = GPU(MemcpyToSymbol)(weights, given, sizeof given);
  everything<<<blocks, threads>>>(5, 0.125);
  status = status ? status : GPU(GetLastError)();
  status = status ? status : GPU(MemcpyFromSymbol)(&got, results, sizeof got);
  int wrong = got.total != blocks * threads / 4 * 10;
  for (int i = 0; i < threads; ++i)
    wrong += got.mirrored[i] != 5 + threads - 1 - i ||
             got.neighbours[i] != (i ^ 1) ||
             got.called[i] != (i % 3 ? 2 * i : -i) ||
             !(std::fabs(got.math[i] / (2 * mixture(i * 0.125)) - 1) < 1e-5);
  if (status || wrong)
    std::printf("FAILED: status %d, %d wrong\n", status, wrong);
  else
    std::puts("PASSED!");
}
