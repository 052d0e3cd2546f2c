// usage: cooperative GROUPS together|apart|deserted
// Passes numbers round the workgroups, with a grid-wide barrier at each step.
#include <hip/hip_runtime.h>

#include <hip/hip_cooperative_groups.h>

#include <cstdio>
#include <string>

constexpr int steps = 5, block = 96;

__global__ void relay(int *numbers, bool oneLeaves) {
  cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  if (oneLeaves && blockIdx.x == 1)
    return;
  int count = gridDim.x * block, id = blockIdx.x * block + threadIdx.x;
  int own = id;
  for (int step = 0; step < steps; ++step) {
    numbers[id] = own;
    grid.sync();
    own = numbers[(id + block) % count];
    grid.sync();
  }
  numbers[id] = own;
}

int main(int, char **words) {
  int groups = std::stoi(words[1]), count = groups * block, *numbers = nullptr;
  std::string how = words[2];
  bool oneLeaves = how == "deserted";
  void *arguments[] = {&numbers, &oneLeaves};
  const void *kernel = reinterpret_cast<const void *>(relay);
  if (hipHostMalloc(&numbers, count * sizeof(int)) ||
      (how == "apart"
           ? hipLaunchKernel(kernel, groups, block, arguments, 0, nullptr)
           : hipLaunchCooperativeKernel(kernel, groups, block, arguments, 0,
                                        nullptr)) ||
      hipDeviceSynchronize())
    return 1;
  for (int id = 0; id < count; ++id)
    if (numbers[id] != (id + steps * block) % count)
      return 2;
}
