#include "shared.h"

#include <cstdio>

static __global__ void step(int *values) {
  values[threadIdx.x] = scaled(threadIdx.x) + offset;
}

int main() {
  int *values;
  (void)hipMalloc(&values, 8 * sizeof *values);
  step<<<1, 8>>>(values);
  addOffset(values, 8);
  std::printf("sum %d\n", sumOnDevice(values, 8));
}
