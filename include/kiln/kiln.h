/* kiln's C API: compile GPU kernels, and learn what was made.
 *
 * Options are strings, named like the command's flags without their dashes.
 * Every error, a bad option included, surfaces from kiln_run. Strings and bytes
 * that are passed in are copied. The library never prints or exits, and
 * installs no signal handlers.
 *
 * SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
 */
#ifndef KILN_KILN_H
#define KILN_KILN_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KILN_API __attribute__((visibility("default")))

/* Rises when functions are added; none is ever changed or removed. */
#define KILN_API_VERSION 2
KILN_API uint32_t kiln_api_version(void);

/* Holds warm workers, caches and default options. Any number of threads may run
 * requests on one session, and so may the child after a fork. */
typedef struct kiln_session kiln_session;
typedef struct kiln_request kiln_request;
/* Owns all that its functions return, and may outlive its session. */
typedef struct kiln_result kiln_result;

/* `keys_and_values` is NULL, or pairs of strings followed by NULL: defaults for
 * the session's requests. The environment is read now, and not again. */
KILN_API kiln_session *kiln_session_create(const char *const *keys_and_values);
/* No kiln_run may be in progress on it. Like the other two, this takes NULL. */
KILN_API void kiln_session_destroy(kiln_session *session);

/* `action` is "compile", "info", "diff", "extract", "disasm", "patch",
 * "check" or "explain". */
KILN_API kiln_request *kiln_request_create(const char *action);
KILN_API void kiln_request_destroy(kiln_request *request);
/* Flags take "1" or "0", "true" or "false". */
KILN_API void kiln_request_set(kiln_request *request, const char *key,
                               const char *value);
/* Adds a value to an option that can be repeated, such as "target". */
KILN_API void kiln_request_append(kiln_request *request, const char *key,
                                  const char *value);
/* `name` stands for the input in messages, and names its module. */
KILN_API void kiln_request_add_input(kiln_request *request, const char *name,
                                     const void *bytes, size_t size);
/* The file is read by kiln_run. */
KILN_API void kiln_request_add_file(kiln_request *request, const char *path);
/* From any thread: makes the request's current and later runs fail soon. */
KILN_API void kiln_request_cancel(kiln_request *request);

/* Never returns NULL. Writes files only if the "output" option is set. */
KILN_API kiln_result *kiln_run(kiln_session *session,
                               const kiln_request *request);
KILN_API void kiln_result_destroy(kiln_result *result);
/* NULL on success; else the errors, one to a line. */
KILN_API const char *kiln_result_error(const kiln_result *result);
/* The report as JSON, after a failure too. Warnings and logs are in it. */
KILN_API const char *kiln_result_report(const kiln_result *result);
/* The name of an artifact, "MODULE/TARGET/KIND" or "KIND" for a package; NULL
 * past the last. */
KILN_API const char *kiln_result_name(const kiln_result *result, size_t index);
/* An artifact's bytes, aligned to 16 and followed by a NUL that `size` does not
 * count; NULL if there is no such artifact. `size` may be NULL. */
KILN_API const void *kiln_result_get(const kiln_result *result,
                                     const char *name, size_t *size);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
