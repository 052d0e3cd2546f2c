/* Compiles, reports and runs examples/square.ll, whose path is the argument. */

#include <kiln/jit.h>

#include <stdio.h>
#include <stdlib.h>

static void check(const char *error) {
  if (error) {
    fprintf(stderr, "%s\n", error);
    exit(1);
  }
}

int main(int argc, char **argv) {
  kiln_session *session = kiln_session_create(NULL);
  kiln_request *request = kiln_request_create("compile");
  kiln_request_add_file(request, argv[argc - 1]);
  kiln_request_set(request, "target", "gfx942");
  kiln_result *result = kiln_run(session, request);
  check(kiln_result_error(result));
  fputs(kiln_result_report(result), stdout);

  size_t size = 0;
  const void *binary = kiln_result_get(result, "square/gfx942/binary", &size);
  kiln_device *device = NULL;
  kiln_module *module = NULL;
  kiln_address buffer = 0;
  float values[256] = {3, 4};
  const uint32_t grid[] = {1, 1, 1}, block[] = {256, 1, 1};
  const void *arguments[] = {&buffer, &buffer};
  check(kiln_device_open(session, "emu:gfx942", &device));
  check(kiln_module_load(device, "square", binary, size, NULL, &module));
  check(kiln_allocate(device, sizeof values, &buffer));
  check(kiln_copy_to_device(device, buffer, values, sizeof values));
  check(
      kiln_launch(kiln_module_kernel(module, 0), grid, block, 0, arguments, 2));
  check(kiln_copy_from_device(device, values, buffer, sizeof values));
  printf("values: %g %g\n", values[0], values[1]);

  kiln_module_destroy(module);
  kiln_device_destroy(device);
  kiln_result_destroy(result);
  kiln_request_destroy(request);
  kiln_session_destroy(session);
  return 0;
}
