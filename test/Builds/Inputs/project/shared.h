#pragma once
#include <hip/hip_runtime.h>

extern __device__ int offset;
__device__ int scaled(int value);
void addOffset(int *values, int count);
int sumOnDevice(const int *values, int count);
