// Sorts, scans and reduces with rocPRIM, and checks the results on the host.

#include <hip/hip_runtime.h>
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_scan.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

using Numbers = std::vector<unsigned>;

static void check(hipError_t status) {
  if (status == hipSuccess)
    return;
  std::printf("FAILED: %s\n", hipGetErrorString(status));
  std::exit(1);
}

/// Each of rocPRIM's algorithms is called twice: first for its scratch size.
template <typename Algorithm>
static Numbers onDevice(const Numbers &input, size_t count, Algorithm run) {
  size_t bytes = input.size() * sizeof(unsigned), scratchBytes = 0;
  unsigned *in = nullptr, *out = nullptr;
  void *scratch = nullptr;
  check(hipMalloc(&in, bytes));
  check(hipMalloc(&out, bytes));
  check(hipMemcpy(in, input.data(), bytes, hipMemcpyHostToDevice));
  check(run(nullptr, scratchBytes, in, out));
  check(hipMalloc(&scratch, scratchBytes));
  check(run(scratch, scratchBytes, in, out));
  Numbers output(count);
  check(hipMemcpy(output.data(), out, count * sizeof(unsigned),
                  hipMemcpyDeviceToHost));
  for (void *memory : std::initializer_list<void *>{in, out, scratch})
    check(hipFree(memory));
  return output;
}

int main() {
  constexpr size_t size = 5000;
  Numbers input(size);
  for (size_t index = 0; index < size; ++index)
    input[index] = index * 2654435761U;
  Numbers sorted = input, sums(size);
  std::sort(sorted.begin(), sorted.end());
  std::partial_sum(input.begin(), input.end(), sums.begin());

  auto sort = [](void *scratch, size_t &bytes, unsigned *in, unsigned *out) {
    return rocprim::radix_sort_keys(scratch, bytes, in, out, size);
  };
  auto scan = [](void *scratch, size_t &bytes, unsigned *in, unsigned *out) {
    return rocprim::inclusive_scan(scratch, bytes, in, out, size);
  };
  auto reduce = [](void *scratch, size_t &bytes, unsigned *in, unsigned *out) {
    return rocprim::reduce(scratch, bytes, in, out, size);
  };
  bool right = onDevice(input, size, sort) == sorted &&
               onDevice(input, size, scan) == sums &&
               onDevice(input, 1, reduce) == Numbers{sums.back()};
  std::puts(right ? "PASSED" : "FAILED: the results differ");
  return right ? 0 : 1;
}
