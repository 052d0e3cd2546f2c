/* Hands kiln a kernel as LLVM IR, and runs it on each device that is named:
 *
 *   cc examples/jit.c -Iinclude -Lbuild/lib -lkiln -Wl,-rpath,build/lib -o jit
 *   ./jit emu:gfx942 emu:gfx1100 cuda:0
 *
 * The KILN_JIT_* variables change what it runs without a rebuild.
 */
#include <kiln/jit.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char kernel_text[] =
    "define %s void @answer(ptr %%out, i32 %%x) {\n"
    "  %%y = mul i32 %%x, 6\n"
    "  store i32 %%y, ptr %%out\n"
    "  ret void\n"
    "}\n";

static void check(const char *error) {
  if (!error)
    return;
  fprintf(stderr, "%s\n", error);
  exit(1);
}

static void run_on(const char *name) {
  kiln_device *device;
  check(kiln_device_open(NULL, name, &device));

  char ir[256];
  int is_amd = strncmp(kiln_device_target(device), "gfx", 3) == 0;
  snprintf(ir, sizeof ir, kernel_text, is_amd ? "amdgpu_kernel" : "ptx_kernel");
  kiln_module *module;
  const kiln_kernel *kernel;
  check(kiln_module_load(device, "answer.ll", ir, strlen(ir), NULL, &module));
  check(kiln_module_find_kernel(module, "answer", &kernel));

  kiln_address out;
  int32_t x = 7, answer;
  const uint32_t one[3] = {1, 1, 1};
  const void *arguments[] = {&out, &x};
  check(kiln_allocate(device, sizeof answer, &out));
  check(kiln_launch(kernel, one, one, 0, arguments, 2));
  check(kiln_copy_from_device(device, &answer, out, sizeof answer));
  printf("%s: %d\n", kiln_device_name(device), answer);

  check(kiln_free(device, out));
  kiln_module_destroy(module);
  kiln_device_destroy(device);
}

int main(int argc, char **argv) {
  if (argc == 1)
    run_on(NULL);
  for (int i = 1; i < argc; ++i)
    run_on(argv[i]);
  return 0;
}
