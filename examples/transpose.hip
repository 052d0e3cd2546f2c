// Transposes a square matrix, one tile to a workgroup.
#include <hip/hip_runtime.h>

constexpr int side = 32;

__global__ void transpose(float *out, const float *in, int n) {
  __shared__ float tile[side][side];
  int x = threadIdx.x, y = threadIdx.y;
  int left = blockIdx.x * side, top = blockIdx.y * side;
  tile[y][x] = in[(top + y) * n + left + x];
  __syncthreads();
  out[(left + y) * n + top + x] = tile[x][y];
}
