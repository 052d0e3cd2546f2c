#include "kiln/jit.h"

#include "CAPI/Handles.h"
#include "Runtime/EmulatedGpu.h"
#include "Runtime/Module.h"
#include "Support/OutOfMemory.h"
#include "Support/Text.h"

using namespace kiln;

// NOLINTBEGIN(readability-identifier-naming): the C API's names.

struct kiln_device {
  std::shared_ptr<Device> device;
  std::string target;
};

struct kiln_module {
  std::unique_ptr<Module> module;
  mutable std::once_flag jsonWritten;
  mutable std::string json;
};

static const Kernel &unwrap(const kiln_kernel *kernel) {
  return *reinterpret_cast<const Kernel *>(kernel);
}

static const kiln_kernel *wrap(const Kernel *kernel) {
  return reinterpret_cast<const kiln_kernel *>(kernel);
}

namespace {

/// A pointer argument, of any type.
struct Required {
  template <typename T>
  Required(T *pointer) : isNull(!pointer) {}
  bool isNull;
};

} // namespace

/// Runs `work` unless one of the `required` arguments is null.
static const char *checked(const char *function,
                           std::initializer_list<Required> required,
                           llvm::function_ref<llvm::Error()> work) {
  thread_local std::string lastProblem;
  llvm::Error error = llvm::any_of(required, std::mem_fn(&Required::isNull))
                          ? fail("{0} was given NULL", function)
                          : catchOutOfMemory(work);
  if (!error)
    return nullptr;
  std::vector<Diagnostic> diagnostics;
  takeDiagnostics(std::move(error), diagnostics);
  lastProblem = errorLines(diagnostics);
  return lastProblem.c_str();
}

template <typename T>
static void store(T *output, T value = {}) {
  if (output)
    *output = value;
}

const char *kiln_device_open(kiln_session *session, const char *name,
                             kiln_device **device) {
  store(device);
  return checked(__func__, {device}, [&]() -> llvm::Error {
    if (session && !session->problem.empty())
      return fail("{0}", session->problem);
    KILN_ASSIGN(auto opened, Device::open(session ? session->session
                                                  : std::make_shared<Session>(),
                                          name ? name : ""));
    *device = new kiln_device{opened, opened->target().id()};
    return llvm::Error::success();
  });
}

void kiln_device_destroy(kiln_device *device) { delete device; }

void kiln_device_cancel(kiln_device *device) { device->device->cancel(); }

const char *kiln_device_name(const kiln_device *device) {
  return device->device->name.c_str();
}

const char *kiln_device_target(const kiln_device *device) {
  return device->target.c_str();
}

const char *kiln_device_report(kiln_device *device, const char **json) {
  store(json);
  return checked(__func__, {device, json}, [&]() -> llvm::Error {
    thread_local std::string written;
    Report report;
    std::optional<Finding> fault = device->device->backend->lastFault();
    if (CheckLog *log = device->device->log()) {
      report = log->report();
      KILN_TRY(log->writeFiles(fault));
    }
    if (fault)
      report.findings.push_back(std::move(*fault));
    written = toJson(report);
    *json = written.c_str();
    return llvm::Error::success();
  });
}

static llvm::Error load(kiln_device *device, Input input,
                        const char *const *pairs, kiln_module **module) {
  KILN_ASSIGN(Options options, parsePairs(pairs));
  KILN_ASSIGN(auto loaded, Module::load(device->device, {std::move(input),
                                                         std::move(options)}));
  *module = new kiln_module{std::move(loaded)};
  return llvm::Error::success();
}

const char *kiln_module_load(kiln_device *device, const char *name,
                             const void *bytes, size_t size,
                             const char *const *keys_and_values,
                             kiln_module **module) {
  store(module);
  return checked(__func__, {device, bytes, module}, [&] {
    return load(device,
                {name && *name ? name : "module",
                 Blob(std::string(static_cast<const char *>(bytes), size))},
                keys_and_values, module);
  });
}

const char *kiln_module_load_file(kiln_device *device, const char *path,
                                  const char *const *keys_and_values,
                                  kiln_module **module) {
  store(module);
  return checked(__func__, {device, path, module},
                 [&] { return load(device, {path}, keys_and_values, module); });
}

void kiln_module_destroy(kiln_module *module) { delete module; }

const char *kiln_module_report(const kiln_module *module) {
  std::call_once(module->jsonWritten,
                 [&] { module->json = reportAsJson(module->module->report); });
  return module->json.c_str();
}

const kiln_kernel *kiln_module_kernel(const kiln_module *module, size_t index) {
  llvm::ArrayRef<Kernel> kernels = module->module->kernels;
  return index < kernels.size() ? wrap(&kernels[index]) : nullptr;
}

const char *kiln_module_find_kernel(const kiln_module *module, const char *name,
                                    const kiln_kernel **kernel) {
  store(kernel);
  return checked(__func__, {module, name, kernel}, [&]() -> llvm::Error {
    KILN_ASSIGN(const Kernel *found, module->module->findKernel(name));
    *kernel = wrap(found);
    return llvm::Error::success();
  });
}

const char *kiln_module_find_variable(const kiln_module *module,
                                      const char *name, kiln_address *address,
                                      size_t *size) {
  store(address);
  store(size);
  return checked(__func__, {module, name, address}, [&]() -> llvm::Error {
    KILN_ASSIGN(Span found, module->module->findVariable(name));
    *address = found.start;
    store(size, found.size);
    return llvm::Error::success();
  });
}

const char *kiln_kernel_name(const kiln_kernel *kernel) {
  return unwrap(kernel).name().c_str();
}

const char *kiln_kernel_argument(const kiln_kernel *kernel, size_t index,
                                 size_t *size, kiln_argument_kind *kind) {
  static_assert(int(Parameter::Kind::Pointer) == KILN_ARGUMENT_POINTER &&
                int(Parameter::Kind::ValueOrPointer) ==
                    KILN_ARGUMENT_VALUE_OR_POINTER);
  llvm::ArrayRef<Parameter> parameters = unwrap(kernel).parameters;
  if (index >= parameters.size())
    return nullptr;
  store(size, parameters[index].size);
  store(kind, static_cast<kiln_argument_kind>(parameters[index].kind));
  return parameters[index].type.c_str();
}

const char *kiln_allocate(kiln_device *device, size_t size,
                          kiln_address *address) {
  store(address);
  return checked(__func__, {device, address}, [&] {
    return size ? device->device->backend->allocate(size).moveInto(*address)
                : llvm::Error::success();
  });
}

const char *kiln_set_element_type(kiln_device *device, kiln_address address,
                                  const char *type) {
  return checked(__func__, {device, type}, [&]() -> llvm::Error {
    const ElementType *known = findElementType(type);
    if (!known)
      return fail("unknown type '{0}'; there are {1}", printable(type),
                  listElementTypes());
    EmulatedGpu *gpu = device->device->emulator;
    return gpu && address ? gpu->setElementType(address, *known)
                          : llvm::Error::success();
  });
}

const char *kiln_free(kiln_device *device, kiln_address address) {
  return checked(__func__, {device}, [&] {
    return address ? device->device->backend->free(address)
                   : llvm::Error::success();
  });
}

const char *kiln_copy_to_device(kiln_device *device, kiln_address to,
                                const void *from, size_t size) {
  return checked(__func__, {device, size ? from : device}, [&] {
    return size ? device->device->backend->copyToDevice(to, from, size)
                : llvm::Error::success();
  });
}

const char *kiln_copy_from_device(kiln_device *device, void *to,
                                  kiln_address from, size_t size) {
  return checked(__func__, {device, size ? to : device}, [&] {
    return size ? device->device->backend->copyFromDevice(to, from, size)
                : llvm::Error::success();
  });
}

const char *kiln_launch(const kiln_kernel *kernel, const uint32_t grid[3],
                        const uint32_t block[3], uint32_t dynamic_shared_bytes,
                        const void *const *arguments, size_t count) {
  return checked(__func__,
                 {kernel, grid, block,
                  count ? static_cast<const void *>(arguments) : grid},
                 [&]() -> llvm::Error {
                   const Kernel &chosen = unwrap(kernel);
                   KILN_ASSIGN(std::string packed,
                               chosen.pack({arguments, count}));
                   return chosen.module->launch(chosen,
                                                {{grid[0], grid[1], grid[2]},
                                                 {block[0], block[1], block[2]},
                                                 dynamic_shared_bytes},
                                                packed);
                 });
}

const char *kiln_synchronize(kiln_device *device) {
  return checked(__func__, {device},
                 [&] { return device->device->backend->synchronize(); });
}

// NOLINTEND(readability-identifier-naming)
