/* kiln's JIT: load kernels onto a GPU or the emulator, and launch them.
 *
 * A function that is marked KILN_CHECKED returns NULL on success, and else the
 * error's text, which lasts until the same thread's next such call. It sets its
 * outputs to NULL or 0 when it fails. Any number of threads may share a device
 * and its modules. Strings and bytes that are passed in are not kept.
 *
 * SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
 */
#ifndef KILN_JIT_H
#define KILN_JIT_H

#include "kiln/kiln.h"

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C. */
#ifdef __cplusplus
extern "C" {
#endif

#define KILN_CHECKED KILN_API __attribute__((warn_unused_result))

/* Sessions, devices and modules may be destroyed in any order. Memory that was
 * not freed goes when the device and all its modules have. */
typedef struct kiln_device kiln_device;
typedef struct kiln_module kiln_module;
/* Owned by its module. */
typedef struct kiln_kernel kiln_kernel;
/* A place in a device's memory: what a kernel takes as a pointer. */
typedef uint64_t kiln_address;

/* `name` is "emu:CHIP", "cuda:N" or "hip:N". NULL means the "device" option or
 * KILN_DEVICE, else "emu:gfx942". `session` compiles, and gives the options and
 * the environment; with NULL, the device makes one. */
KILN_CHECKED const char *
kiln_device_open(kiln_session *session, const char *name, kiln_device **device);
/* Like kiln_module_destroy, this takes NULL. */
KILN_API void kiln_device_destroy(kiln_device *device);
/* From any thread: makes the device's loads and emulated launches that are in
 * progress fail soon. Later ones are not affected. */
KILN_API void kiln_device_cancel(kiln_device *device);
/* "emu:gfx942" and "gfx942". They last as long as the handle. */
KILN_API const char *kiln_device_name(const kiln_device *device);
KILN_API const char *kiln_device_target(const kiln_device *device);

/* What the options "sanitize", "verify" and "profile" have found and counted so
 * far, as JSON, which lasts until the same thread's next call of this. It also
 * writes the files that "html" and "check-report" name. */
KILN_CHECKED const char *kiln_device_report(kiln_device *device,
                                            const char **json);

/* Takes whatever kiln_run compiles or reads: picks the image that fits the
 * device, or compiles for it. `name` stands for the input in messages, and
 * names its module. `keys_and_values` is NULL, or pairs of strings followed by
 * NULL: options for the compile. Each module has its own variables. */
KILN_CHECKED const char *kiln_module_load(kiln_device *device, const char *name,
                                          const void *bytes, size_t size,
                                          const char *const *keys_and_values,
                                          kiln_module **module);
KILN_CHECKED const char *
kiln_module_load_file(kiln_device *device, const char *path,
                      const char *const *keys_and_values, kiln_module **module);
/* Waits for the device first. */
KILN_API void kiln_module_destroy(kiln_module *module);
/* The report as JSON, with warnings and what was replaced. The module owns it.
 */
KILN_API const char *kiln_module_report(const kiln_module *module);
/* NULL past the last. */
KILN_API const kiln_kernel *kiln_module_kernel(const kiln_module *module,
                                               size_t index);
/* By its symbol, or by its name in C++ source if only one kernel has that. */
KILN_CHECKED const char *kiln_module_find_kernel(const kiln_module *module,
                                                 const char *name,
                                                 const kiln_kernel **kernel);
/* A global variable, by its symbol. `size` may be NULL. */
KILN_CHECKED const char *kiln_module_find_variable(const kiln_module *module,
                                                   const char *name,
                                                   kiln_address *address,
                                                   size_t *size);

/* The symbol. The module owns it. */
KILN_API const char *kiln_kernel_name(const kiln_kernel *kernel);

typedef enum kiln_argument_kind {
  KILN_ARGUMENT_VALUE = 0,
  KILN_ARGUMENT_POINTER = 1,
  /* Eight bytes, and the binary does not say which: usual on NVIDIA. */
  KILN_ARGUMENT_VALUE_OR_POINTER = 2
} kiln_argument_kind;

/* Describes an explicit argument; NULL past the last. Returns the type of the
 * value, or of what is pointed to: "i8" to "i64", "u8" to "u64", "f16", "bf16",
 * "f32" or "f64", or "" where it is another or unknown. LLVM IR has no signs,
 * so "iN" may stand for "uN". `size` and `kind` may be NULL. */
KILN_API const char *kiln_kernel_argument(const kiln_kernel *kernel,
                                          size_t index, size_t *size,
                                          kiln_argument_kind *kind);

/* The bytes are undefined. A size of 0 gives the address 0, which may be freed.
 */
KILN_CHECKED const char *kiln_allocate(kiln_device *device, size_t size,
                                       kiln_address *address);
/* Tells "verify" what the allocation at `address` is an array of: a type as
 * kiln_kernel_argument names them. It does nothing on a GPU. */
KILN_CHECKED const char *kiln_set_element_type(kiln_device *device,
                                               kiln_address address,
                                               const char *type);
/* These three wait for earlier launches, and are done when they return. */
KILN_CHECKED const char *kiln_free(kiln_device *device, kiln_address address);
KILN_CHECKED const char *kiln_copy_to_device(kiln_device *device,
                                             kiln_address to, const void *from,
                                             size_t size);
KILN_CHECKED const char *kiln_copy_from_device(kiln_device *device, void *to,
                                               kiln_address from, size_t size);

/* `grid` counts workgroups. `arguments` holds `count` pointers, each to an
 * argument's bytes, so to a kiln_address for a buffer. The emulator returns
 * when the kernel has ended, with its fault if it had one, and with what
 * "sanitize" or "verify" found in it. A GPU may return sooner, and reports a
 * fault from a later call. */
KILN_CHECKED const char *
kiln_launch(const kiln_kernel *kernel, const uint32_t grid[3],
            const uint32_t block[3], uint32_t dynamic_shared_bytes,
            const void *const *arguments, size_t count);
/* Waits for the device's launches. */
KILN_CHECKED const char *kiln_synchronize(kiln_device *device);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
