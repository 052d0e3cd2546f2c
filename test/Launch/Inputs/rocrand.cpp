// Compares what librocrand generates on the device with its headers' engines,
// run on the host.

#include <rocrand/rocrand.h>
#include <rocrand/rocrand_philox4x32_10.h>
#include <rocrand/rocrand_xorwow.h>

#include <cstdio>
#include <vector>

using Numbers = std::vector<unsigned>;
constexpr unsigned long long seed = 0x1234567890ABCDEF;
// The library takes turns among this many XORWOW engines, one to a subsequence.
constexpr size_t engines = 512 * 256;
constexpr size_t count = 2 * engines;

static void compare(const char *name, rocrand_rng_type type,
                    const Numbers &expected) {
  rocrand_generator generator;
  unsigned *device;
  Numbers numbers(count);
  if (rocrand_create_generator(&generator, type) ||
      rocrand_set_seed(generator, seed) || hipMalloc(&device, count * 4) ||
      rocrand_generate(generator, device, count) ||
      hipMemcpy(numbers.data(), device, count * 4, hipMemcpyDeviceToHost) ||
      rocrand_destroy_generator(generator))
    std::exit(1);
  size_t same = 0;
  for (size_t i = 0; i < count; ++i)
    same += numbers[i] == expected[i];
  std::printf("%s: %zu of %zu agree\n", name, same, count);
}

int main() {
  Numbers expected(count);
  rocrand_device::philox4x32_10_engine philox(seed, 0, 0);
  for (unsigned &number : expected)
    number = philox.next();
  compare("Philox", ROCRAND_RNG_PSEUDO_PHILOX4_32_10, expected);

  rocrand_device::xorwow_engine start(seed, 0, 0);
  for (size_t first = 0; first < engines; ++first) {
    rocrand_device::xorwow_engine engine = start;
    for (size_t i = first; i < count; i += engines)
      expected[i] = engine.next();
    start.discard_subsequence(1);
  }
  compare("XORWOW", ROCRAND_RNG_PSEUDO_XORWOW, expected);
}
