#include "Runtime/EmulatedGpu.h"

#include "Runtime/EmulatedImage.h"
#include "Runtime/SharedLibrary.h"
#include "Support/Text.h"
#include "Support/Threads.h"
#include "Workers/Installation.h"

#include <sys/mman.h>

namespace kiln {

std::optional<Finding> EmulatedGpu::lastFault() {
  std::scoped_lock lock(busy);
  return fault;
}

void EmulatedGpu::setFault(std::optional<Finding> finding) {
  std::scoped_lock lock(busy);
  fault = std::move(finding);
}

llvm::Expected<std::unique_ptr<EmulatedGpu>>
EmulatedGpu::open(const Target &target, const Options &options,
                  const CheckSettings &checks,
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
  gpu->checks = checks;
  if (checks.any())
    gpu->log = std::make_unique<CheckLog>(checks, target, session);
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

llvm::Expected<std::unique_ptr<emulator::Executable>>
EmulatedGpu::loadExecutable(const Blob &binary) {
  std::string problem;
  std::unique_ptr<emulator::Executable> executable =
      emulated->load(binary.str(), problem);
  if (!executable)
    return fail("{0}", problem);
  return executable;
}

llvm::Expected<std::unique_ptr<LoadedImage>>
EmulatedGpu::load(const Blob &binary) {
  KILN_ASSIGN(auto executable, loadExecutable(binary));
  auto image =
      std::make_unique<EmulatedImage>(*this, std::move(executable), binary);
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
  if (checks.sanitizes && !emulated->markUnwritten({start, size}))
    return llvm::joinErrors(
        fail("cannot allocate {0} twice, as --sanitize needs", humanSize(size)),
        free(addressOf(start)));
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

const ElementType *EmulatedGpu::elementTypeAt(Address address) {
  std::scoped_lock lock(busy);
  std::optional<Span> region = regionAt(address);
  return region ? regions.at(region->start).type : nullptr;
}

llvm::Error EmulatedGpu::setElementType(Address address,
                                        const ElementType &type) {
  std::scoped_lock lock(busy);
  std::optional<Span> region = regionAt(address);
  if (!region)
    return fail("{0:x} is not in the device's memory", address);
  regions.at(region->start).type = &type;
  return llvm::Error::success();
}

void EmulatedGpu::noteWritten(Span to, const void *from) {
  if (!checks.sanitizes)
    return;
  std::scoped_lock lock(busy);
  emulated->noteCopy({pointerTo(to.start), to.size}, from);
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
  noteWritten({to, size}, from);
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
