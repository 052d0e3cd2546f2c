// usage: printing device|host PART
// Runs one function on either side, so that the host's printf is the judge.
#include <hip/hip_runtime.h>

#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <string>

__host__ __device__ void formats(int one) {
  printf("nothing to convert, and 100%% plain\n");
  printf("%d %i %u %o %x %X %c\n", -one, 2 * one, -one, 8 * one, 255 * one,
         255 * one, 'a' + one);
  printf("[%5d] [%-5d] [%05d] [%+d] [% d] [%.3d] [%#x] [%#o]\n", one, one, one,
         one, one, one, one, one);
  printf("%hhd %hu %ld %llu %zu %td %jd\n", 200 * one, -one, -1L * one << 40,
         ~0ULL * one, sizeof one, ptrdiff_t(-one), intmax_t(one));
  printf("%f %e %g %G %a %.0f %10.3E\n", one / 3.f, one * 1e100, one * 1e-5,
         one * 1e20, one * 0.1, one * 2.5, one * -1234.5678);
  printf("%f %f %F %g\n", one * INFINITY, one * -0.0, one * -INFINITY, NAN);
  printf("[%*d] [%-*d] [%.*f] [%*.*s]\n", 4, one, 4, one, 2, one / 8.0, 6, 2,
         "text");
  printf("[%s] [%8s] [%-8s] [%s] %d\n", one ? "né" : "no", "seven..",
         "eight...", "", one);
  printf("%p %s\n", reinterpret_cast<void *>(uintptr_t(one) << 44),
         "a string that is too long for one call to the host, which takes "
         "seven words at a time, and so goes in several parts");
}

__host__ __device__ void crowd(int id) {
  const char *words[] = {"none", "one", "a longer word than that, by far"};
  for (int turn = 0; turn < id % 3; ++turn)
    printf("%d/%d: %s %x %.2f %d %d %d %d %s\n", id, turn, words[id % 3], id,
           id / 4.0, 1, 2, 3, id, words[turn]);
  if (id % 7 == 0)
    printf("%d is on another path\n", id);
}

__global__ void formatsKernel(int one) { formats(one); }
__global__ void crowdKernel() { crowd(blockIdx.x * blockDim.x + threadIdx.x); }

int main(int, char **words) {
  constexpr int groups = 12, block = 200;
  bool onHost = std::string(words[1]) == "host";
  printf("before\n");
  if (std::string(words[2]) == "formats")
    onHost ? formats(1) : formatsKernel<<<1, 1>>>(1);
  else if (!onHost)
    crowdKernel<<<groups, block>>>();
  else
    for (int id = 0; id < groups * block; ++id)
      crowd(id);
  hipError_t outcome = hipDeviceSynchronize();
  printf("after\n");
  return outcome;
}
