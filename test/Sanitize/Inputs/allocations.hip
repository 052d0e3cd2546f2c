// usage: allocations HOW
// Fills a buffer in one of HIP's ways, or only half of it, and adds to it
// twice.

#include <hip/hip_runtime.h>

#include <cstdio>
#include <string>

constexpr int count = 64, bytes = count * sizeof(int);

__managed__ int managed[count];

__global__ void fill(int *numbers) { numbers[threadIdx.x] = 0; }
__global__ void add(int *numbers) { atomicAdd(&numbers[threadIdx.x], 1); }

int main(int, char **words) {
  std::string how = words[1];
  int zeros[count] = {}, *numbers = nullptr, *other = nullptr;
  hipMalloc(&numbers, bytes);
  hipMalloc(&other, bytes);
  int filled = how.find("half") == std::string::npos ? bytes : bytes / 2;
  auto is = [&](const char *way) { return how.rfind(way, 0) == 0; };
  if (is("memset"))
    hipMemset(numbers, 0, filled);
  if (is("rows"))
    hipMemset2D(numbers, 32, 0, filled / 8, 8);
  if (is("copy"))
    hipMemcpy(numbers, zeros, filled, hipMemcpyHostToDevice);
  if (is("kernel"))
    fill<<<1, filled / sizeof(int)>>>(other);
  if (is("kernel"))
    hipMemcpy(numbers, other, bytes, hipMemcpyDeviceToDevice);
  if (is("pinned"))
    hipHostMalloc(&numbers, bytes);
  if (is("managed"))
    numbers = managed;
  add<<<1, count>>>(numbers);
  add<<<1, count>>>(numbers);
  hipMemcpy(zeros, numbers, bytes, hipMemcpyDeviceToHost);
  std::printf("%d\n", zeros[0]);
}
