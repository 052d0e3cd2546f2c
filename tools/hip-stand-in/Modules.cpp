// Code that the program loads by itself.

#include "StandIn.h"

namespace kiln::hip {
namespace {

struct Modules {
  ForkSafeMutex mutex;
  std::map<const Module *, std::shared_ptr<Module>> live;
  std::map<const Kernel *, const Module *> functions;
};

} // namespace

static std::shared_ptr<Module> find(const Module *handle) {
  auto &modules = state<Modules>();
  std::scoped_lock lock(modules.mutex);
  auto found = modules.live.find(handle);
  return found == modules.live.end() ? nullptr : found->second;
}

bool isLoaded(const Kernel *kernel) {
  auto &modules = state<Modules>();
  std::scoped_lock lock(modules.mutex);
  return modules.functions.contains(kernel);
}

static Code load(const char *call, Module **handle, Input input) {
  std::shared_ptr<Module> module;
  if (Code code = finish(call, InvalidImage,
                         loadModule(std::move(input)).moveInto(module)))
    return code;
  auto &modules = state<Modules>();
  std::scoped_lock lock(modules.mutex);
  modules.live[module.get()] = module;
  return answer(handle, module.get());
}

HIP_CALL Code hipModuleLoad(Module **handle, const char *path) {
  Blob bytes;
  if (!handle || !path)
    return finish(InvalidValue);
  if (Code code =
          finish(__func__, FileNotFound, readFile(path).moveInto(bytes)))
    return code;
  return load(__func__, handle, {path, bytes});
}

HIP_CALL Code hipModuleLoadData(Module **handle, const void *image) {
  llvm::StringRef bytes;
  if (!handle || !image)
    return finish(InvalidValue);
  if (Code code =
          finish(__func__, InvalidImage, binaryAt(image).moveInto(bytes)))
    return code;
  return load(__func__, handle, {"module", Blob(bytes.str())});
}

/// HIP ignores the options that follow, too.
HIP_CALL Code hipModuleLoadDataEx(Module **handle, const void *image) {
  return hipModuleLoadData(handle, image);
}

HIP_CALL Code hipModuleUnload(Module *handle) {
  auto &modules = state<Modules>();
  std::scoped_lock lock(modules.mutex);
  std::erase_if(modules.functions,
                [&](const auto &entry) { return entry.second == handle; });
  return finish(modules.live.erase(handle) ? Success : NotFound);
}

HIP_CALL Code hipModuleGetFunction(const Kernel **function, Module *handle,
                                   const char *name) {
  std::shared_ptr<Module> module = find(handle);
  if (!module || !name)
    return finish(InvalidValue);
  const Kernel *kernel = nullptr;
  if (Code code = finish(__func__, NotFound,
                         module->findAsDriverDoes(name).moveInto(kernel)))
    return code;
  auto &modules = state<Modules>();
  std::scoped_lock lock(modules.mutex);
  modules.functions[kernel] = handle;
  return answer(function, kernel);
}

HIP_CALL Code hipModuleGetGlobal(void **pointer, size_t *size, Module *handle,
                                 const char *name) {
  std::shared_ptr<Module> module = find(handle);
  if (!module || !name)
    return finish(InvalidValue);
  auto span = llvm::expectedToOptional(module->findVariable(name));
  if (span && pointer)
    *pointer = pointerTo(span->start);
  if (span && size)
    *size = span->size;
  return finish(span ? Success : NotFound);
}

} // namespace kiln::hip
