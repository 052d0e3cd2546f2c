// An NVIDIA GPU, through its primary context, which CUDA's runtime uses too.

#include "Binary/Nvidia/Cubin.h"
#include "Runtime/Backend.h"
#include "Runtime/CudaDriver.h"
#include "Support/Text.h"

#include "llvm/ADT/StringMap.h"

#include <mutex>

namespace kiln {
namespace {

class CudaGpu final : public Backend {
public:
  ~CudaGpu() override {
    for (Address address : allocations)
      llvm::consumeError(call(driver.free, address));
    if (context)
      driver.releaseContext(device);
  }
  llvm::Error open(int ordinal);

  llvm::Expected<std::unique_ptr<LoadedImage>>
  load(const Blob &binary) override;
  llvm::Expected<Address> allocate(size_t size) override {
    CudaDriver::Pointer address = 0;
    KILN_TRY(call(driver.allocate, &address, size));
    return allocations.add(address);
  }
  llvm::Error free(Address address) override {
    KILN_TRY(synchronize());
    KILN_TRY(allocations.remove(address));
    return call(driver.free, address);
  }
  llvm::Error copyToDevice(Address to, const void *from, size_t size) override {
    KILN_TRY(call(driver.copyToDevice, to, from, size));
    // From pageable memory, the call returns once the bytes are staged.
    return synchronize();
  }
  llvm::Error copyFromDevice(void *to, Address from, size_t size) override {
    return call(driver.copyFromDevice, to, from, size);
  }
  llvm::Error synchronize() override { return call(driver.synchronize); }

  /// In this GPU's context. The thread's own is current again afterwards.
  template <typename Function, typename... Arguments>
  llvm::Error call(const Function &function, Arguments... arguments) {
    KILN_TRY(check(driver.pushContext, context));
    llvm::Error error = check(function, arguments...);
    CUctx_st *popped = nullptr;
    driver.popContext(&popped);
    return error;
  }

  CudaDriver driver;

private:
  template <typename Function, typename... Arguments>
  llvm::Error check(const Function &function, Arguments... arguments) {
    int status = function(arguments...);
    if (status == 0)
      return llvm::Error::success();
    const char *name = nullptr;
    const char *meaning = nullptr;
    driver.errorName(status, &name);
    driver.errorString(status, &meaning);
    return fail("{0} failed with {1}: {2}", function.symbol,
                name ? name : std::to_string(status),
                meaning ? meaning : "an unknown error");
  }

  int device = 0;
  CUctx_st *context = nullptr;
  Allocations allocations;
};

class CudaImage final : public LoadedImage {
public:
  CudaImage(CudaGpu &gpu, CUmod_st *module) : gpu(gpu), module(module) {}
  ~CudaImage() override {
    llvm::consumeError(gpu.synchronize());
    llvm::consumeError(gpu.call(gpu.driver.unloadModule, module));
  }

  std::optional<Span> findVariable(const std::string &name) override {
    CudaDriver::Pointer address = 0;
    size_t size = 0;
    if (llvm::errorToBool(gpu.call(gpu.driver.getGlobal, &address, &size,
                                   module, name.c_str())))
      return std::nullopt;
    return Span{address, size};
  }

  llvm::Error launch(const Kernel &kernel, const LaunchShape &shape,
                     llvm::StringRef arguments,
                     const std::atomic<bool> &) override {
    KILN_ASSIGN(CUfunc_st * function, prepare(kernel, shape));
    llvm::SmallVector<void *> pointers;
    for (const Parameter &parameter : kernel.parameters)
      pointers.push_back(const_cast<char *>(arguments.data()) +
                         parameter.offset);
    return gpu.call(gpu.driver.launch, function, shape.grid[0], shape.grid[1],
                    shape.grid[2], shape.block[0], shape.block[1],
                    shape.block[2], shape.dynamicSharedBytes, nullptr,
                    pointers.empty() ? nullptr : pointers.data(), nullptr);
  }

private:
  struct Function {
    CUfunc_st *handle = nullptr;
    uint32_t allowedSharedBytes = 0;
  };

  llvm::Expected<CUfunc_st *> prepare(const Kernel &kernel,
                                      const LaunchShape &shape) {
    // A kernel has to opt in to more than this.
    constexpr uint64_t plainSharedBytes = 48 << 10;
    std::scoped_lock lock(mutex);
    Function &function = functions[kernel.name()];
    if (!function.handle)
      KILN_TRY(gpu.call(gpu.driver.getFunction, &function.handle, module,
                        kernel.name().c_str()));
    uint32_t dynamic = shape.dynamicSharedBytes;
    if (dynamic > function.allowedSharedBytes &&
        dynamic + kernel.facts.report.sharedBytes.value_or(0) >
            plainSharedBytes) {
      KILN_TRY(gpu.call(gpu.driver.setAttribute, function.handle,
                        CudaDriver::maxDynamicSharedBytes,
                        static_cast<int>(dynamic)));
      function.allowedSharedBytes = dynamic;
    }
    return function.handle;
  }

  CudaGpu &gpu;
  CUmod_st *module;
  std::mutex mutex;
  llvm::StringMap<Function> functions;
};

} // namespace

/// The driver says only that the image is invalid when it is too old for it.
/// It often takes cubins of a later minor release, so it is asked first.
static llvm::Error explainRefusal(llvm::Error refusal, llvm::StringRef cubin,
                                  const CudaDriver &driver) {
  auto elf = llvm::expectedToOptional(Elf::read(cubin));
  auto made = elf ? cubinRelease(*elf) : std::nullopt;
  int version = 0;
  if (!made || driver.getVersion(&version) != 0)
    return refusal;
  llvm::VersionTuple supported(version / 1000, version % 1000 / 10);
  if (*made <= supported)
    return refusal;
  return fail("{0}; the cubin comes from the ptxas of CUDA {1}, but the driver "
              "is for CUDA {2}; update the driver, or compile with an older "
              "toolkit through --ptxas or --cuda-path",
              llvm::toString(std::move(refusal)), made->getAsString(),
              supported.getAsString());
}

llvm::Expected<std::unique_ptr<LoadedImage>> CudaGpu::load(const Blob &binary) {
  // A slice of a container need not be aligned.
  std::string aligned = binary.str().str();
  CUmod_st *module = nullptr;
  if (llvm::Error error = call(driver.loadModule, &module, aligned.data()))
    return explainRefusal(std::move(error), aligned, driver);
  return std::make_unique<CudaImage>(*this, module);
}

llvm::Error CudaGpu::open(int ordinal) {
  llvm::Expected<SharedLibrary> library = SharedLibrary::open({"libcuda.so.1"});
  if (!library)
    return fail("{0}; it comes with NVIDIA's driver",
                llvm::toString(library.takeError()));
  KILN_TRY(driver.bindTo(*library));
  KILN_TRY(check(driver.init, 0));
  int count = 0;
  KILN_TRY(check(driver.countDevices, &count));
  if (ordinal >= count)
    return fail("the driver sees {0}", countOf(count, "GPU"));
  KILN_TRY(check(driver.getDevice, &device, ordinal));
  int major = 0;
  int minor = 0;
  KILN_TRY(
      check(driver.getAttribute, &major, CudaDriver::majorVersion, device));
  KILN_TRY(
      check(driver.getAttribute, &minor, CudaDriver::minorVersion, device));
  KILN_ASSIGN(target, Target::parse(text("sm_{0}{1}", major, minor)));
  return check(driver.retainContext, &context, device);
}

llvm::Expected<std::unique_ptr<Backend>> openCuda(int ordinal) {
  auto gpu = std::make_unique<CudaGpu>();
  KILN_TRY(gpu->open(ordinal));
  return gpu;
}

} // namespace kiln
