// Allocating. Device memory is host memory that the emulator knows of.

#include "Memory.h"

#include "Capture.h"

namespace kiln::hip {
namespace {

struct Heap {
  ForkSafeMutex mutex;
  std::map<Address, Block> blocks;
};

} // namespace

void Usage::add(uint64_t bytes) {
  uint64_t now = current += bytes;
  for (uint64_t seen = highest; seen < now;)
    highest.compare_exchange_weak(seen, now);
}

static void remember(Block block) {
  static uint32_t count = 0;
  auto &heap = state<Heap>();
  std::scoped_lock lock(heap.mutex);
  block.id = ++count;
  if (block.pool)
    block.pool->add(block.span.size);
  heap.blocks[block.span.start] = block;
}

static llvm::Error giveBack(const Block &block) {
  if (block.pool)
    block.pool->current -= block.span.size;
  return block.isRegistered ? gpu().withdraw(block.span.start)
                            : gpu().free(block.span.start);
}

Code allocateBlock(const char *call, void **pointer, Block block) {
  if (Code code = answer(pointer, nullptr); code || block.span.size == 0)
    return code;
  if (Code code =
          finish(call, OutOfMemory,
                 gpu().allocate(block.span.size).moveInto(block.span.start)))
    return code;
  // The host writes to the other kinds unseen.
  if (block.kind != MemoryKind::Device)
    gpu().noteWritten(block.span);
  *pointer = pointerTo(block.span.start);
  remember(std::move(block));
  return Success;
}

static Code allocate(const char *call, void **pointer, size_t size,
                     MemoryKind kind, unsigned flags = 0) {
  Code code = refuseIfUnsafeForCapture(call);
  return code ? code : allocateBlock(call, pointer, {{0, size}, kind, flags});
}

Code releaseBlock(const char *call, void *pointer, bool isRegistered) {
  device(); // Opening it takes other locks.
  if (!isRegistered && releaseGraphMemory(addressOf(pointer)))
    return finish(Success);
  auto &heap = state<Heap>();
  std::scoped_lock lock(heap.mutex);
  auto found = heap.blocks.find(addressOf(pointer));
  if (found == heap.blocks.end() || found->second.isRegistered != isRegistered)
    return refuse(call, isRegistered ? HostMemoryNotRegistered : InvalidValue,
                  "{0} is not the start of {1}", pointer,
                  isRegistered ? "registered memory" : "a live allocation");
  return finish(call, InvalidValue,
                giveBack(heap.blocks.extract(found).mapped()));
}

void freeAllMemory() {
  device(); // Opening it takes other locks.
  releaseAllGraphMemory();
  auto &heap = state<Heap>();
  std::scoped_lock lock(heap.mutex);
  for (const auto &[address, block] : std::exchange(heap.blocks, {}))
    llvm::consumeError(giveBack(block));
}

std::optional<Block> blockAt(const void *pointer) {
  std::optional<Span> region = gpu().regionAt(addressOf(pointer));
  if (!region)
    region = graphMemoryAt(addressOf(pointer));
  if (!region)
    return std::nullopt;
  auto &heap = state<Heap>();
  std::scoped_lock lock(heap.mutex);
  auto found = heap.blocks.find(region->start);
  return found == heap.blocks.end() ? Block{*region} : found->second;
}

llvm::Error checkOnDevice(Span span) {
  std::optional<Span> planned = graphMemoryAt(span.start);
  if (planned && span.size <= planned->start + planned->size - span.start)
    return llvm::Error::success();
  return gpu().checkInside(span);
}

HIP_CALL Code hipMalloc(void **pointer, size_t size) {
  return allocate(__func__, pointer, size, MemoryKind::Device);
}
HIP_ALIAS(hipExtMallocWithFlags, hipMalloc);

HIP_CALL Code hipMallocManaged(void **pointer, size_t size, unsigned flags) {
  return allocate(__func__, pointer, size, MemoryKind::Managed, flags);
}

HIP_CALL Code hipHostMalloc(void **pointer, size_t size, unsigned flags) {
  return allocate(__func__, pointer, size, MemoryKind::Host, flags);
}
HIP_ALIAS(hipHostAlloc, hipHostMalloc);
HIP_ALIAS(hipExtHostAlloc, hipHostMalloc);

HIP_CALL Code hipMallocHost(void **pointer, size_t size) {
  return hipHostMalloc(pointer, size, 0);
}
HIP_ALIAS(hipMemAllocHost, hipMallocHost);

HIP_CALL Code hipMallocPitch(void **pointer, size_t *pitch, size_t width,
                             size_t height) {
  constexpr size_t rowAlignment = 256;
  if (Code code =
          answer(pitch, std::max(width, llvm::alignTo(width, rowAlignment))))
    return code;
  return hipMalloc(pointer, llvm::SaturatingMultiply(*pitch, height));
}
HIP_ALIAS(hipMemAllocPitch, hipMallocPitch);

HIP_CALL Code hipMalloc3D(PitchedPointer *memory, Extent3D extent) {
  if (Code code = answer(memory, {nullptr, 0, extent.width, extent.height}))
    return code;
  return hipMallocPitch(&memory->pointer, &memory->pitch, extent.width,
                        llvm::SaturatingMultiply(extent.height, extent.depth));
}

HIP_CALL Code hipFree(void *pointer) {
  if (Code code = refuseIfUnsafeForCapture(__func__); code || !pointer)
    return finish(code);
  return releaseBlock(__func__, pointer, /*isRegistered=*/false);
}
HIP_ALIAS(hipHostFree, hipFree);
HIP_ALIAS(hipFreeHost, hipFree);

HIP_CALL Code hipHostRegister(void *pointer, size_t size, unsigned flags) {
  if (Code code = refuseIfUnsafeForCapture(__func__))
    return code;
  if (!pointer || size == 0)
    return finish(InvalidValue);
  if (Code code = finish(__func__, HostMemoryAlreadyRegistered,
                         gpu().share({addressOf(pointer), size})))
    return code;
  remember({{addressOf(pointer), size}, MemoryKind::Host, flags, true});
  return finish(Success);
}

HIP_CALL Code hipHostUnregister(void *pointer) {
  Code code = refuseIfUnsafeForCapture(__func__);
  return code ? code : releaseBlock(__func__, pointer, /*isRegistered=*/true);
}

HIP_CALL Code hipMemGetInfo(size_t *available, size_t *total) {
  auto &heap = state<Heap>();
  std::scoped_lock lock(heap.mutex);
  uint64_t left = memoryBytes();
  for (const auto &[address, block] : heap.blocks)
    if (block.kind != MemoryKind::Host)
      left -= std::min(left, block.span.size);
  if (available)
    *available = left;
  if (total)
    *total = memoryBytes();
  return finish(Success);
}

// With one memory, there is nothing to move.
HIP_CALL Code hipMemPrefetchAsync() { return finish(Success); }
HIP_CALL Code hipMemAdvise() { return finish(Success); }
// NOLINTBEGIN(readability-identifier-naming)
HIP_ALIAS(hipMemPrefetchAsync_v2, hipMemPrefetchAsync);
HIP_ALIAS(hipMemAdvise_v2, hipMemAdvise);
// NOLINTEND(readability-identifier-naming)
HIP_CALL Code hipStreamAttachMemAsync() { return finish(Success); }

} // namespace kiln::hip
