// The calls that MLIR's host code makes to a GPU's runtime. Each has done its
// work when it returns, so streams and events have nothing to do. They cannot
// return an error, so one ends the program.

#include "Memory.h"

#include "Runtime/HostedProgram.h"
#include "Support/OutOfMemory.h"

#include <unistd.h>

#define MGPU_CALL extern "C" __attribute__((visibility("default")))

namespace kiln::runner {
namespace {

struct Runtime {
  std::mutex mutex;
  std::shared_ptr<Session> session = std::make_shared<Session>();
  std::shared_ptr<Device> device;
  std::optional<Memory> memory;
  HostedProgram program;
  std::vector<std::shared_ptr<Module>> modules;
};

/// How MLIR passes a memref. Its sizes follow, and then its strides.
struct MemRef {
  Address allocated, aligned;
  int64_t offset;
};

struct Vector {
  MemRef start;
  int64_t size, stride;
};

} // namespace

/// The process that has made a call. A forked child has nothing to report.
static std::atomic<pid_t> owner = 0;

/// It is never destroyed, since MLIR unloads its modules as the program ends.
static Runtime &runtime() {
  static Runtime &made = *new Runtime;
  return made;
}

__attribute__((destructor)) static void reportAtExit() {
  if (owner == ::getpid())
    runtime().program.conclude(*runtime().session, /*hasFaulted=*/false);
}

/// Without KILN_DEVICE, `first` chooses the emulator's chip.
static llvm::Error openDevice(Runtime &state, llvm::ArrayRef<Input> first) {
  KILN_ASSIGN(Options options, state.session->effectiveOptions({}));
  KILN_ASSIGN(state.device,
              Device::open(state.session, options.has(Option::Device)
                                              ? ""
                                              : emulatorFor(first)));
  state.program.adopt(state.device);
  state.memory.emplace(*state.device);
  owner = ::getpid();
  return llvm::Error::success();
}

static void perform(const char *call,
                    llvm::function_ref<llvm::Error(Runtime &)> work,
                    llvm::ArrayRef<Input> inputs = {}) {
  Runtime &state = runtime();
  std::scoped_lock lock(state.mutex);
  Result result;
  result.fail(catchOutOfMemory([&]() -> llvm::Error {
    if (!state.device)
      KILN_TRY(openDevice(state, inputs));
    return work(state);
  }));
  if (result.status == Status::Success)
    return;
  for (Diagnostic &diagnostic : result.report.diagnostics)
    if (diagnostic.file.empty() && diagnostic.severity == Severity::Error)
      diagnostic.message = text("{0}: {1}", call, diagnostic.message);
  std::ignore = std::fflush(nullptr);
  printInProgram(result.report.diagnostics);
  state.program.conclude(*state.session, /*hasFaulted=*/true);
  endProgram(static_cast<int>(result.status));
}

static Module *load(const char *call, llvm::StringRef code) {
  Input input{"gpu-module", Blob(code.str())};
  Module *loaded = nullptr;
  auto work = [&](Runtime &state) -> llvm::Error {
    KILN_ASSIGN(state.modules.emplace_back(), state.program.load(input));
    loaded = state.modules.back().get();
    return llvm::Error::success();
  };
  perform(call, work, input);
  return loaded;
}

MGPU_CALL Module *mgpuModuleLoad(const char *binary, size_t size) {
  return load(__func__, {binary, size});
}

MGPU_CALL Module *mgpuModuleLoadJIT(const char *assembly) {
  return load(__func__, assembly);
}

MGPU_CALL void mgpuModuleUnload(Module *module) {
  perform(__func__, [&](Runtime &state) {
    std::erase_if(state.modules,
                  [&](const auto &one) { return one.get() == module; });
    return llvm::Error::success();
  });
}

MGPU_CALL const Kernel *mgpuModuleGetFunction(Module *module,
                                              const char *name) {
  const Kernel *kernel = nullptr;
  perform(__func__, [&](Runtime &) {
    return module->findAsDriverDoes(name).moveInto(kernel);
  });
  return kernel;
}

static llvm::Expected<Extent> extentOf(std::array<intptr_t, 3> sizes) {
  Extent extent;
  for (auto [narrow, wide] : llvm::zip(extent, sizes)) {
    if (!llvm::isUInt<32>(wide))
      return fail("{0} is no size for a grid or a block", wide);
    narrow = wide;
  }
  return extent;
}

static llvm::Error launch(Runtime &state, const Kernel &kernel,
                          const LaunchShape &shape,
                          llvm::ArrayRef<const void *> arguments) {
  KILN_ASSIGN(std::string packed, kernel.pack(arguments));
  for (const Parameter &parameter : kernel.parameters) {
    if (parameter.kind == Parameter::Kind::Value ||
        parameter.size != sizeof(Address))
      continue;
    char *place = &packed[parameter.offset];
    KILN_ASSIGN(Address address,
                state.memory->lend(llvm::support::endian::read64le(place)));
    llvm::support::endian::write64le(place, address);
  }
  KILN_TRY(kernel.module->launch(kernel, shape, packed));
  KILN_TRY(state.device->backend->synchronize());
  return state.memory->takeBack();
}

MGPU_CALL void mgpuLaunchKernel(const Kernel *kernel, intptr_t gridX,
                                intptr_t gridY, intptr_t gridZ, intptr_t blockX,
                                intptr_t blockY, intptr_t blockZ,
                                uint32_t sharedBytes, void * /*stream*/,
                                const void *const *arguments, void * /*extra*/,
                                size_t count) {
  perform(__func__, [&](Runtime &state) -> llvm::Error {
    KILN_ASSIGN(Extent grid, extentOf({gridX, gridY, gridZ}));
    KILN_ASSIGN(Extent block, extentOf({blockX, blockY, blockZ}));
    return launch(state, *kernel, {grid, block, sharedBytes},
                  {arguments, count});
  });
}

MGPU_CALL void mgpuSetDefaultDevice(int32_t number) {
  perform(__func__, [&](Runtime &) {
    return number == 0 ? llvm::Error::success()
                       : fail("there is no device {0}, but only the one that "
                              "KILN_DEVICE names",
                              number);
  });
}

MGPU_CALL void *mgpuStreamCreate() { return &owner; }
MGPU_CALL void mgpuStreamDestroy() {}
MGPU_CALL void mgpuStreamSynchronize() {}
MGPU_CALL void mgpuStreamWaitEvent() {}
MGPU_CALL void *mgpuEventCreate() { return &owner; }
MGPU_CALL void mgpuEventDestroy() {}
MGPU_CALL void mgpuEventRecord() {}
MGPU_CALL void mgpuEventSynchronize() {}

MGPU_CALL Address mgpuMemAlloc(uint64_t size, void * /*stream*/,
                               bool isForHost) {
  Address start = 0;
  perform(__func__, [&](Runtime &state) {
    return state.memory->allocate(size, isForHost).moveInto(start);
  });
  return start;
}

MGPU_CALL void mgpuMemFree(Address start) {
  perform(__func__, [&](Runtime &state) { return state.memory->free(start); });
}

MGPU_CALL void mgpuMemcpy(Address to, Address from, size_t size) {
  perform(__func__,
          [&](Runtime &state) { return state.memory->copy(to, from, size); });
}

template <typename Element>
static void fill(const char *call, Address to, Element value, size_t count) {
  perform(call, [&](Runtime &state) {
    std::vector<Element> values(count, value);
    return state.memory->copy(to, addressOf(values.data()),
                              count * sizeof value);
  });
}

MGPU_CALL void mgpuMemset32(Address to, uint32_t value, size_t count) {
  fill(__func__, to, value, count);
}

MGPU_CALL void mgpuMemset16(Address to, uint16_t value, size_t count) {
  fill(__func__, to, value, count);
}

MGPU_CALL void mgpuMemHostRegister(Address start, uint64_t size) {
  perform(__func__,
          [&](Runtime &state) { return state.memory->share({start, size}); });
}

MGPU_CALL void mgpuMemHostUnregister(Address start) {
  perform(__func__,
          [&](Runtime &state) { return state.memory->withdraw(start); });
}

/// From the aligned pointer, which is what kernels get, to the last element.
static Span spanOf(int64_t rank, const MemRef *memref, int64_t elementBytes) {
  const auto *sizes = reinterpret_cast<const int64_t *>(memref + 1);
  int64_t last = memref->offset;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (sizes[axis] == 0)
      return {};
    last += (sizes[axis] - 1) * std::max<int64_t>(sizes[rank + axis], 0);
  }
  return {memref->aligned, static_cast<uint64_t>((last + 1) * elementBytes)};
}

MGPU_CALL void mgpuMemHostRegisterMemRef(int64_t rank, const MemRef *memref,
                                         int64_t elementBytes) {
  Span span = spanOf(rank, memref, elementBytes);
  mgpuMemHostRegister(span.start, span.size);
}

MGPU_CALL void mgpuMemHostUnregisterMemRef(int64_t rank, const MemRef *memref,
                                           int64_t elementBytes) {
  if (Span span = spanOf(rank, memref, elementBytes); span.size)
    mgpuMemHostUnregister(span.start);
}

// Registered memory has one address for the host and for kernels.
MGPU_CALL Vector mgpuMemGetDeviceMemRef1dFloat(Address /*allocated*/,
                                               Address aligned, int64_t offset,
                                               int64_t size, int64_t stride) {
  return {{aligned, aligned, offset}, size, stride};
}
MGPU_CALL decltype(mgpuMemGetDeviceMemRef1dFloat) mgpuMemGetDeviceMemRef1dInt32
    __attribute__((alias("mgpuMemGetDeviceMemRef1dFloat")));

} // namespace kiln::runner
