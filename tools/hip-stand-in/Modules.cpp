// Code that the program loads by itself.

#include "StandIn.h"

namespace kiln::hip {
namespace {

struct Modules {
  ForkSafeMutex mutex;
  std::map<const Module *, std::shared_ptr<Module>> live;
  /// The kernels that the program has a hipFunction_t of.
  std::map<const void *, std::weak_ptr<const Kernel>> functions;
};

} // namespace

static std::shared_ptr<Module> find(const Module *handle) {
  auto &modules = state<Modules>();
  std::scoped_lock lock(modules.mutex);
  auto found = modules.live.find(handle);
  return found == modules.live.end() ? nullptr : found->second;
}

KernelRef findFunction(const void *handle) {
  auto &modules = state<Modules>();
  std::scoped_lock lock(modules.mutex);
  auto found = modules.functions.find(handle);
  return found == modules.functions.end() ? nullptr : found->second.lock();
}

static Code answerFunction(const Kernel **function, const KernelRef &kernel) {
  auto &modules = state<Modules>();
  std::scoped_lock lock(modules.mutex);
  modules.functions[kernel.get()] = kernel;
  return answer(function, kernel.get());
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

HIP_ALIAS(hipModuleLoadFatBinary, hipModuleLoadData);
// HIP ignores the options that follow, too.
HIP_ALIAS(hipModuleLoadDataEx, hipModuleLoadData);

HIP_CALL Code hipModuleUnload(Module *handle) {
  auto &modules = state<Modules>();
  std::scoped_lock lock(modules.mutex);
  bool wasLoaded = modules.live.erase(handle);
  std::erase_if(modules.functions,
                [](const auto &entry) { return entry.second.expired(); });
  return finish(wasLoaded ? Success : NotFound);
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
  return answerFunction(function, {module, kernel});
}

HIP_CALL Code hipGetFuncBySymbol(const Kernel **function, const void *stub) {
  KernelRef kernel;
  Code code = findKernel(__func__, stub, kernel);
  return code ? code : answerFunction(function, kernel);
}

HIP_CALL Code hipModuleGetFunctionCount(unsigned *count, Module *handle) {
  std::shared_ptr<Module> module = find(handle);
  return module ? answer(count, module->kernels.size()) : finish(InvalidHandle);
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

// A library is a module for every device, and there is only one.
HIP_ALIAS(hipLibraryLoadFromFile, hipModuleLoad);
HIP_ALIAS(hipLibraryLoadData, hipModuleLoadData);
HIP_ALIAS(hipLibraryUnload, hipModuleUnload);
HIP_ALIAS(hipLibraryGetKernel, hipModuleGetFunction);
HIP_ALIAS(hipLibraryGetKernelCount, hipModuleGetFunctionCount);

} // namespace kiln::hip
