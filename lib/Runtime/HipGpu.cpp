// An AMD GPU, through the HIP runtime.

#include "Binary/Amd/LocalPointers.h"
#include "JobRunner/Toolchain.h"
#include "Runtime/Backend.h"
#include "Runtime/HipAbi.h"
#include "Runtime/HipDriver.h"
#include "Support/Text.h"

#include "llvm/ADT/StringMap.h"

#include <mutex>

namespace kiln {
namespace {

class HipGpu final : public Backend {
public:
  explicit HipGpu(int ordinal) : ordinal(ordinal) {}
  ~HipGpu() override {
    for (Address address : allocations)
      llvm::consumeError(call(driver.free, pointerTo(address)));
  }
  llvm::Error open(const SharedLibrary &library);

  llvm::Expected<std::unique_ptr<LoadedImage>>
  load(const Blob &binary) override;
  llvm::Expected<Address> allocate(size_t size) override {
    void *pointer = nullptr;
    KILN_TRY(call(driver.allocate, &pointer, size));
    return allocations.add(addressOf(pointer));
  }
  /// hipFree waits for the device by itself.
  llvm::Error free(Address address) override {
    KILN_TRY(allocations.remove(address));
    return call(driver.free, pointerTo(address));
  }
  llvm::Error copyToDevice(Address to, const void *from, size_t size) override {
    return call(driver.copyToDevice, pointerTo(to), const_cast<void *>(from),
                size);
  }
  llvm::Error copyFromDevice(void *to, Address from, size_t size) override {
    return call(driver.copyFromDevice, to, pointerTo(from), size);
  }
  llvm::Error synchronize() override { return call(driver.synchronize); }

  /// On this GPU. The thread's own is current again afterwards.
  template <typename Function, typename... Arguments>
  llvm::Error call(const Function &function, Arguments... arguments) {
    int previous = 0;
    KILN_TRY(check(driver.getDevice, &previous));
    if (previous == ordinal)
      return check(function, arguments...);
    KILN_TRY(check(driver.setDevice, ordinal));
    llvm::Error error = check(function, arguments...);
    driver.setDevice(previous);
    return error;
  }

  HipDriver driver;

private:
  template <typename Function, typename... Arguments>
  llvm::Error check(const Function &function, Arguments... arguments) {
    int status = function(arguments...);
    if (status == 0)
      return llvm::Error::success();
    // The program's own checks would otherwise find kiln's error.
    driver.clearError();
    return fail("{0} failed with {1}", function.symbol, errorName(status));
  }

  template <typename Properties>
  llvm::Error readTarget(const SharedLibrary &library, const char *symbol) {
    SharedLibrary::Function<Properties *, int> query{symbol};
    KILN_TRY(library.bind(query));
    Properties properties{};
    KILN_TRY(check(query, &properties, ordinal));
    properties.gcnArchName.back() = '\0';
    return Target::parse(properties.gcnArchName.data()).moveInto(target);
  }

  int ordinal;
  const char *(*errorName)(int) = nullptr;
  Allocations allocations;
};

class HipImage final : public LoadedImage {
public:
  HipImage(HipGpu &gpu, const Blob &binary) : gpu(gpu), bytes(binary.str()) {}
  ~HipImage() override {
    if (!module)
      return;
    llvm::consumeError(gpu.synchronize());
    llvm::consumeError(gpu.call(gpu.driver.unloadModule, module));
  }

  llvm::Error load() {
    KILN_TRY(passLocalPointersByValue(bytes));
    ihipModule_t *loaded = nullptr;
    KILN_TRY(gpu.call(gpu.driver.loadModule, &loaded, bytes.data()));
    module = loaded;
    return llvm::Error::success();
  }

  std::optional<Span> findVariable(const std::string &name) override {
    void *pointer = nullptr;
    size_t size = 0;
    if (llvm::errorToBool(gpu.call(gpu.driver.getGlobal, &pointer, &size,
                                   module, name.c_str())))
      return std::nullopt;
    return Span{addressOf(pointer), size};
  }

  llvm::Error launch(const Kernel &kernel, const LaunchShape &shape,
                     llvm::StringRef arguments,
                     const std::atomic<bool> &) override {
    // HIP would cut the product down to 32 bits.
    for (auto [groups, threads] : llvm::zip(shape.grid, shape.block))
      if (uint64_t(groups) * threads > UINT32_MAX)
        return fail("HIP launches fewer than 2^32 threads in each dimension");
    KILN_ASSIGN(ihipModuleSymbol_t * function, findFunction(kernel));
    // HIP 5 documents only this way to pass arguments, in this order.
    size_t size = arguments.size();
    void *extra[] = {pointerTo(hip::BufferPointer),
                     const_cast<char *>(arguments.data()),
                     pointerTo(hip::BufferSize), &size, pointerTo(hip::End)};
    return gpu.call(gpu.driver.launch, function, shape.grid[0], shape.grid[1],
                    shape.grid[2], shape.block[0], shape.block[1],
                    shape.block[2], shape.dynamicSharedBytes, nullptr, nullptr,
                    &extra[0]);
  }

private:
  llvm::Expected<ihipModuleSymbol_t *> findFunction(const Kernel &kernel) {
    std::scoped_lock lock(mutex);
    ihipModuleSymbol_t *&function = functions[kernel.name()];
    if (!function)
      KILN_TRY(gpu.call(gpu.driver.getFunction, &function, module,
                        kernel.launchName().c_str()));
    return function;
  }

  HipGpu &gpu;
  /// An aligned copy. HIP goes on reading it while the module is loaded.
  std::string bytes;
  ihipModule_t *module = nullptr;
  std::mutex mutex;
  llvm::StringMap<ihipModuleSymbol_t *> functions;
};

} // namespace

llvm::Expected<std::unique_ptr<LoadedImage>> HipGpu::load(const Blob &binary) {
  auto image = std::make_unique<HipImage>(*this, binary);
  KILN_TRY(image->load());
  return image;
}

llvm::Error HipGpu::open(const SharedLibrary &library) {
  constexpr const char *currentQuery = "hipGetDevicePropertiesR0600";
  SharedLibrary::Function<int> names{"hipGetErrorName"};
  KILN_TRY(library.bind(names));
  errorName = reinterpret_cast<decltype(errorName)>(library.find(names.symbol));
  KILN_TRY(driver.bindTo(library));
  // Without a GPU, this says so, where hipInit calls the device invalid.
  int count = 0;
  KILN_TRY(check(driver.countDevices, &count));
  if (ordinal >= count)
    return fail("the driver sees {0}", countOf(count, "GPU"));
  KILN_TRY(check(driver.init, 0));
  int version = 0;
  KILN_TRY(check(driver.getVersion, &version));
  if (version < hip::version(6, 3))
    codeObjectVersion = version < hip::version(5, 7) ? 4 : 5;
  return library.find(currentQuery)
             ? readTarget<hip::PropertiesR0600>(library, currentQuery)
             : readTarget<hip::PropertiesR0000>(library,
                                                "hipGetDeviceProperties");
}

llvm::Expected<std::unique_ptr<Backend>>
openHip(int ordinal, const Options &options, const Environment &environment) {
  std::vector<std::string> names = {"libamdhip64.so.7", "libamdhip64.so.6",
                                    "libamdhip64.so.5", "libamdhip64.so"};
  // ROCm's folder is often not among those that the dynamic linker searches.
  if (std::string path = Toolchain(options, environment).hipRuntime().found;
      !path.empty())
    names.insert(options.has(Option::RocmPath) ? names.begin() : names.end(),
                 path);
  llvm::Expected<SharedLibrary> library = SharedLibrary::open(names);
  if (!library)
    return fail("{0}; install ROCm, or name its folder with --rocm-path",
                llvm::toString(library.takeError()));
  auto gpu = std::make_unique<HipGpu>(ordinal);
  KILN_TRY(gpu->open(*library));
  return gpu;
}

} // namespace kiln
