// A kernel that spills, for `kiln explain`: each thread reflects a row of a
// matrix, and keeps its running sums meanwhile.
#include <hip/hip_runtime.h>

constexpr int width = 96, bins = 48;

__global__ void reflect(float *rows, float *totals, int count) {
  float sums[bins] = {};
  for (int at = threadIdx.x; at < count; at += blockDim.x) {
    float row[width], length = 0;
#pragma unroll
    for (int i = 0; i < width; ++i)
      row[i] = rows[(i * count) + at];
#pragma unroll
    for (int i = 0; i < width; ++i)
      length += row[i] * row[i];
#pragma unroll
    for (int i = 0; i < width; ++i) {
      rows[(i * count) + at] = row[width - 1 - i] / length;
      sums[i % bins] += row[i];
    }
  }
#pragma unroll
  for (int i = 0; i < bins; ++i)
    totals[(i * blockDim.x) + threadIdx.x] = sums[i];
}
