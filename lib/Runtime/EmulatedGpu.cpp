#include "Runtime/EmulatedGpu.h"

#include "Binary/Elf.h"
#include "Runtime/SharedLibrary.h"
#include "Support/Text.h"
#include "Support/Threads.h"
#include "Workers/Installation.h"

#include <sys/mman.h>

namespace kiln {

/// Follows each allocation, so that an overrun never lands in the next one.
constexpr size_t gapBytes = 64 << 10;

static std::optional<Finding> asReported(const emulator::LaunchFinding &fault,
                                         llvm::StringRef kernel,
                                         const Target &target) {
  if (fault.kind == emulator::LaunchFinding::Stopped)
    return std::nullopt;
  constexpr Finding::Kind kinds[] = {Finding::Wait,       Finding::OutOfBounds,
                                     Finding::Descriptor, Finding::Barrier,
                                     Finding::Trap,       Finding::Unchecked};
  const emulator::CodePlace &place = fault.place;
  SourceLine line = place.lines.empty() ? SourceLine() : place.lines[0];
  return Finding{
      .kind = kinds[fault.kind],
      .opening = fault.describe(),
      .kernel = kernel.str(),
      .target = target.id(),
      .place = {place.address, place.instruction, line.file, line.line}};
}

std::optional<Finding> EmulatedGpu::lastFault() {
  std::scoped_lock lock(busy);
  return fault;
}

class EmulatedGpu::Image final : public LoadedImage {
public:
  Image(EmulatedGpu &gpu, std::unique_ptr<emulator::Executable> executable,
        Blob binary)
      : gpu(gpu), executable(std::move(executable)), binary(std::move(binary)) {
  }
  ~Image() override {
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
    std::unique_lock lock(gpu.busy);
    emulator::LaunchReport report =
        executable->launch({.kernel = kernel.name(),
                            .grid = shape.grid,
                            .block = shape.block,
                            .dynamicSharedBytes = shape.dynamicSharedBytes,
                            .cooperative = shape.cooperative,
                            .arguments = arguments,
                            .threads = gpu.threads,
                            .timeoutSeconds = gpu.timeoutSeconds,
                            .cancelled = &cancelled});
    gpu.fault.reset();
    lock.unlock();
    std::string problem = report.findings.empty()
                              ? report.refusal
                              : describe(report.findings.back());
    if (problem.empty())
      return llvm::Error::success();
    lock.lock();
    if (!report.findings.empty())
      gpu.fault = asReported(report.findings.back(), kernel.name(), gpu.target);
    return fail("{0}",
                printable(text("kernel '{0}': {1}", kernel.name(), problem)));
  }

private:
  std::string describe(emulator::LaunchFinding &finding) {
    std::optional<Elf> elf = llvm::expectedToOptional(Elf::read(binary.str()));
    bool isLost =
        elf && elf->findSection(".debug_line") &&
        llvm::errorToBool(gpu.session->linesAt(binary, finding.place.address)
                              .moveInto(finding.place.lines));
    return finding.describe() +
           (isLost ? "; the code's line tables could not be read" : "");
  }

  EmulatedGpu &gpu;
  std::unique_ptr<emulator::Executable> executable;
  Blob binary;
  std::vector<Address> variables;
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
  return std::make_unique<Image>(*this, std::move(executable), binary);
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
