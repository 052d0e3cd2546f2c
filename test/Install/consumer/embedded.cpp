// Reports and runs the kernel that the build embedded.

#include "scaleKernels.h"

#include <kiln/jit.h>
#include <kiln/kiln.hpp>

#include <cstdlib>
#include <iostream>

static void check(const char *error) {
  if (error) {
    std::cerr << error << "\n";
    std::exit(1);
  }
}

int main() {
  kiln::Session session;
  kiln::Request info("info");
  info.addInput("scale", {reinterpret_cast<const char *>(scaleKernels),
                          scaleKernels_size});
  std::cout << session.run(info).report();

  kiln_device *device = nullptr;
  kiln_module *module = nullptr;
  kiln_address buffer = 0;
  float values[] = {1, 2, 3, 4};
  const uint32_t grid[] = {1, 1, 1};
  const uint32_t block[] = {4, 1, 1};
  const void *arguments[] = {&buffer};
  check(kiln_device_open(session.get(), "emu:gfx1100", &device));
  check(kiln_module_load(device, "scale", scaleKernels, scaleKernels_size,
                         nullptr, &module));
  check(kiln_allocate(device, sizeof values, &buffer));
  check(kiln_copy_to_device(device, buffer, values, sizeof values));
  check(
      kiln_launch(kiln_module_kernel(module, 0), grid, block, 0, arguments, 1));
  check(kiln_copy_from_device(device, values, buffer, sizeof values));
  std::cout << "values:";
  for (float value : values)
    std::cout << " " << value;
  std::cout << "\n";
  kiln_module_destroy(module);
  kiln_device_destroy(device);
}
