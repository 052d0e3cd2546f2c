#include "Runtime/EmulatedGpu.h"

#include "Runtime/FaultText.h"
#include "Runtime/Module.h"
#include "Runtime/SharedLibrary.h"
#include "Support/OutOfMemory.h"
#include "Support/Text.h"
#include "Support/Threads.h"
#include "Workers/Installation.h"

#include <sys/mman.h>

namespace kiln {

/// Goes through the C library's streams, as a GPU's runtime does, which keeps
/// the order with what the program prints.
static void printForKernel(emulator::Stream stream, std::string_view text) {
  FILE *file = stream == emulator::Stream::Output ? stdout : stderr;
  std::ignore = std::fwrite(text.data(), 1, text.size(), file);
  std::ignore = std::fflush(file);
}

std::optional<Finding> EmulatedGpu::lastFault() {
  std::scoped_lock lock(busy);
  return fault;
}

void EmulatedGpu::setFault(std::optional<Finding> finding) {
  std::scoped_lock lock(busy);
  fault = std::move(finding);
}

class EmulatedGpu::Image final : public LoadedImage {
public:
  Image(EmulatedGpu &gpu, std::unique_ptr<emulator::Executable> executable,
        Blob binary)
      : gpu(gpu), executable(std::move(executable)), binary(std::move(binary)) {
  }
  ~Image() override {
    if (isConstructed)
      destruct();
    std::scoped_lock lock(gpu.busy);
    for (Address start : variables)
      gpu.regions.erase(start);
    executable.reset();
  }

  std::optional<Span> findVariable(const std::string &name) override {
    std::scoped_lock lock(gpu.busy);
    std::optional<emulator::Region> found = executable->findVariable(name);
    if (!found)
      return std::nullopt;
    Span span{addressOf(found->start), found->size};
    if (span.size &&
        gpu.regions.insert({span.start, {span.size, Origin::Variable}}).second)
      variables.push_back(span.start);
    return span;
  }

  llvm::Error launch(const Kernel &kernel, const LaunchShape &shape,
                     llvm::StringRef arguments,
                     const std::atomic<bool> &cancelled) override {
    gpu.setFault(std::nullopt);
    return run(kernel.name(), shape, arguments,
               kernel.module->recipeOf(kernel.image), cancelled);
  }

  llvm::Error construct() {
    KILN_TRY(runEach(executable->constructors()));
    isConstructed = true;
    return llvm::Error::success();
  }

private:
  llvm::Error runEach(llvm::ArrayRef<std::string> kernels) {
    for (const std::string &kernel : kernels)
      KILN_TRY(run(kernel, {}, "", nullptr, *gpu.cancellation()));
    return llvm::Error::success();
  }

  /// An unload has no caller to fail to.
  void destruct() {
    std::vector<Diagnostic> errors;
    takeDiagnostics(
        catchOutOfMemory([&] { return runEach(executable->destructors()); }),
        errors);
    for (const Diagnostic &error : errors)
      printForKernel(emulator::Stream::Errors, error.headline() + "\n");
  }

  llvm::Error run(const std::string &kernel, const LaunchShape &shape,
                  llvm::StringRef arguments, const Recipe *recipe,
                  const std::atomic<bool> &cancelled) {
    std::unique_lock lock(gpu.busy);
    emulator::LaunchReport report =
        executable->launch({.kernel = kernel,
                            .grid = shape.grid,
                            .block = shape.block,
                            .dynamicSharedBytes = shape.dynamicSharedBytes,
                            .cooperative = shape.cooperative,
                            .arguments = arguments,
                            .threads = gpu.threads,
                            .timeoutSeconds = gpu.timeoutSeconds,
                            .cancelled = &cancelled,
                            .print = printForKernel});
    lock.unlock();
    if (report.findings.empty())
      return report.refusal.empty()
                 ? llvm::Error::success()
                 : fail("{0}", printable(text("kernel '{0}': {1}", kernel,
                                              report.refusal)));
    emulator::LaunchFinding &fault = report.findings.back();
    std::string advice =
        findLines(fault, binary, recipe, *gpu.session, cancelled);
    auto [error, finding] =
        describeFault(std::move(fault), kernel, gpu.target,
                      recipe ? &recipe->input : nullptr, advice);
    gpu.setFault(std::move(finding));
    return fail(std::move(error));
  }

  EmulatedGpu &gpu;
  std::unique_ptr<emulator::Executable> executable;
  Blob binary;
  std::vector<Address> variables;
  bool isConstructed = false;
};

llvm::Expected<std::unique_ptr<EmulatedGpu>>
EmulatedGpu::open(const Target &target, const Options &options,
                  std::shared_ptr<Session> session) {
  if (!target.amd)
    return fail("the emulator runs AMD code only, and {0} is an NVIDIA chip",
                target.id());
  KILN_ASSIGN(auto library,
              SharedLibrary::open({helperPath(emulator::moduleFile)}));
  auto *openGpu =
      reinterpret_cast<emulator::Open *>(library.find(emulator::openSymbol));
  if (!openGpu)
    return failIn(helperPath(emulator::moduleFile), "this is not the emulator");
  std::unique_ptr<EmulatedGpu> gpu(new EmulatedGpu);
  std::string problem;
  gpu->emulated.reset(openGpu(target.id().c_str(), problem));
  if (!gpu->emulated)
    return fail("{0}", problem);
  gpu->target = target;
  gpu->session = std::move(session);
  gpu->threads = options.jobs();
  gpu->timeoutSeconds = options.timeoutSeconds();
  return gpu;
}

EmulatedGpu::~EmulatedGpu() {
  for (auto [start, region] : regions)
    if (region.origin == Origin::Allocated)
      ::munmap(pointerTo(start), region.size + gapBytes);
}

llvm::Expected<std::unique_ptr<LoadedImage>>
EmulatedGpu::load(const Blob &binary) {
  std::string problem;
  std::unique_ptr<emulator::Executable> executable =
      emulated->load(binary.str(), problem);
  if (!executable)
    return fail("{0}", problem);
  auto image = std::make_unique<Image>(*this, std::move(executable), binary);
  KILN_TRY(image->construct());
  return image;
}

llvm::Expected<Address> EmulatedGpu::allocate(size_t size) {
  void *start =
      ::mmap(nullptr, llvm::SaturatingAdd(size, gapBytes),
             PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    return fail("cannot allocate {0}: {1}", humanSize(size), lastError());
  std::scoped_lock lock(busy);
  regions[addressOf(start)] = {size, Origin::Allocated};
  emulated->map({start, size});
  return addressOf(start);
}

llvm::Error EmulatedGpu::remove(Address start, Origin origin) {
  std::scoped_lock lock(busy);
  auto found = regions.find(start);
  if (found == regions.end() || found->second.origin != origin)
    return fail("{0:x} is not the start of {1}", start,
                origin == Origin::Shared ? "registered memory"
                                         : "a live allocation");
  emulated->unmap(pointerTo(start));
  if (origin == Origin::Allocated)
    ::munmap(pointerTo(start), found->second.size + gapBytes);
  regions.erase(found);
  return llvm::Error::success();
}

llvm::Error EmulatedGpu::free(Address address) {
  return remove(address, Origin::Allocated);
}

llvm::Error EmulatedGpu::share(Span memory) {
  std::scoped_lock lock(busy);
  auto next = regions.lower_bound(memory.start);
  if (regionAt(memory.start) ||
      (next != regions.end() && next->first - memory.start < memory.size))
    return fail("the device already has memory in the {0} at {1:x}",
                countOf(memory.size, "byte"), memory.start);
  regions[memory.start] = {memory.size, Origin::Shared};
  emulated->map({pointerTo(memory.start), memory.size});
  return llvm::Error::success();
}

llvm::Error EmulatedGpu::withdraw(Address start) {
  return remove(start, Origin::Shared);
}

std::optional<Span> EmulatedGpu::regionAt(Address address) {
  std::scoped_lock lock(busy);
  auto next = regions.upper_bound(address);
  if (next == regions.begin())
    return std::nullopt;
  auto [start, region] = *std::prev(next);
  if (address - start >= region.size)
    return std::nullopt;
  return Span{start, region.size};
}

llvm::Error EmulatedGpu::checkInside(Span span) {
  std::optional<Span> region = regionAt(span.start);
  if (!region)
    return fail("{0:x} is not in the device's memory", span.start);
  uint64_t offset = span.start - region->start;
  if (span.size > region->size - offset)
    return fail("{0} at offset {1} do not fit in a buffer of {2}",
                countOf(span.size, "byte"), offset,
                countOf(region->size, "byte"));
  return llvm::Error::success();
}

llvm::Error EmulatedGpu::copyToDevice(Address to, const void *from,
                                      size_t size) {
  std::scoped_lock lock(busy);
  KILN_TRY(checkInside({to, size}));
  std::memmove(pointerTo(to), from, size);
  return llvm::Error::success();
}

llvm::Error EmulatedGpu::copyFromDevice(void *to, Address from, size_t size) {
  std::scoped_lock lock(busy);
  KILN_TRY(checkInside({from, size}));
  std::memmove(to, pointerTo(from), size);
  return llvm::Error::success();
}

llvm::Error EmulatedGpu::synchronize() {
  std::scoped_lock lock(busy);
  return llvm::Error::success();
}

} // namespace kiln
