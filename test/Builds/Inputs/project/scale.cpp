#include "shared.h"

__device__ int offset = 100;
__device__ int scaled(int value) { return value * FACTOR; }

static __global__ void step(int *values) { values[threadIdx.x] += offset; }

void addOffset(int *values, int count) { step<<<1, count>>>(values); }
