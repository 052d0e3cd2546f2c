// Squares a million numbers on the GPU, and checks them.
//
//   kiln compile examples/square.hip -t gfx942,gfx1100 --emit exe -o square

#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void square(float *out, const float *in, unsigned count) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count)
    out[i] = in[i] * in[i];
}

static void check(hipError_t status) {
  if (status == hipSuccess)
    return;
  std::fprintf(stderr, "HIP: %s\n", hipGetErrorString(status));
  std::exit(2);
}

int main() {
  constexpr unsigned count = 1000000;
  constexpr unsigned block = 256;
  constexpr size_t bytes = count * sizeof(float);
  std::vector<float> numbers(count), squares(count);
  for (unsigned i = 0; i < count; ++i)
    numbers[i] = static_cast<float>(i % 1000) + 0.5f;

  float *in = nullptr, *out = nullptr;
  check(hipMalloc(&in, bytes));
  check(hipMalloc(&out, bytes));
  check(hipMemcpy(in, numbers.data(), bytes, hipMemcpyHostToDevice));
  square<<<(count + block - 1) / block, block>>>(out, in, count);
  check(hipGetLastError());
  check(hipMemcpy(squares.data(), out, bytes, hipMemcpyDeviceToHost));
  check(hipFree(in));
  check(hipFree(out));

  for (unsigned i = 0; i < count; ++i)
    if (squares[i] != numbers[i] * numbers[i]) {
      std::printf("FAILED: %g squared is not %g\n", numbers[i], squares[i]);
      return 1;
    }
  std::puts("PASSED!");
}
