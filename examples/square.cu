// Squares a million numbers on the GPU, and checks them.
//
//   kiln compile examples/square.cu -t sm_80,sm_90 --emit exe -o square

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void square(float *out, const float *in, unsigned count) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count)
    out[i] = in[i] * in[i];
}

static void check(cudaError_t status) {
  if (status == cudaSuccess)
    return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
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
  check(cudaMalloc(&in, bytes));
  check(cudaMalloc(&out, bytes));
  check(cudaMemcpy(in, numbers.data(), bytes, cudaMemcpyHostToDevice));
  square<<<(count + block - 1) / block, block>>>(out, in, count);
  check(cudaGetLastError());
  check(cudaMemcpy(squares.data(), out, bytes, cudaMemcpyDeviceToHost));
  check(cudaFree(in));
  check(cudaFree(out));

  for (unsigned i = 0; i < count; ++i)
    if (squares[i] != numbers[i] * numbers[i]) {
      std::printf("FAILED: %g squared is not %g\n", numbers[i], squares[i]);
      return 1;
    }
  std::puts("PASSED!");
}
