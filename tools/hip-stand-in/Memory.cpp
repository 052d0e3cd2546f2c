// Allocating. Device memory is host memory that the emulator knows of.

#include "StandIn.h"

namespace kiln::hip {
namespace {

/// hipMemoryType, as HIP 6 numbers it.
enum class Kind : int { Unregistered, Host, Device, Managed };

struct PointerAttributes {
  int type, device;
  void *devicePointer, *hostPointer;
  int isManaged;
  unsigned allocationFlags;
};

struct Block {
  Kind kind;
  size_t size;
  unsigned flags;
  /// The program's own memory, from hipHostRegister.
  bool isRegistered = false;
};

struct Heap {
  ForkSafeMutex mutex;
  std::map<Address, Block> blocks;
};

} // namespace

static Code allocate(const char *call, void **pointer, size_t size, Kind kind,
                     unsigned flags = 0) {
  if (Code code = answer(pointer, nullptr); code || size == 0)
    return code;
  Address address = 0;
  if (Code code =
          finish(call, OutOfMemory, gpu().allocate(size).moveInto(address)))
    return code;
  auto &heap = state<Heap>();
  std::scoped_lock lock(heap.mutex);
  heap.blocks[address] = {kind, size, flags};
  return answer(pointer, pointerTo(address));
}

static Code release(const char *call, void *pointer, bool isRegistered) {
  EmulatedGpu &owner = gpu();
  Address address = addressOf(pointer);
  auto &heap = state<Heap>();
  std::scoped_lock lock(heap.mutex);
  auto found = heap.blocks.find(address);
  if (found == heap.blocks.end() || found->second.isRegistered != isRegistered)
    return finish(
        call, isRegistered ? HostMemoryNotRegistered : InvalidValue,
        fail("{0} is not the start of {1}", pointer,
             isRegistered ? "registered memory" : "a live allocation"));
  heap.blocks.erase(found);
  return finish(call, InvalidValue,
                isRegistered ? owner.withdraw(address) : owner.free(address));
}

void freeAllMemory() {
  EmulatedGpu &owner = gpu();
  auto &heap = state<Heap>();
  std::scoped_lock lock(heap.mutex);
  for (auto [address, block] : std::exchange(heap.blocks, {}))
    llvm::consumeError(block.isRegistered ? owner.withdraw(address)
                                          : owner.free(address));
}

static std::optional<Block> blockAt(const void *pointer) {
  std::optional<Span> region = gpu().regionAt(addressOf(pointer));
  if (!region)
    return std::nullopt;
  auto &heap = state<Heap>();
  std::scoped_lock lock(heap.mutex);
  auto found = heap.blocks.find(region->start);
  return found == heap.blocks.end() ? Block{Kind::Device, region->size, 0}
                                    : found->second;
}

HIP_CALL Code hipMalloc(void **pointer, size_t size) {
  return allocate(__func__, pointer, size, Kind::Device);
}
HIP_ALIAS(hipExtMallocWithFlags, hipMalloc);
HIP_ALIAS(hipMallocAsync, hipMalloc);

HIP_CALL Code hipMallocManaged(void **pointer, size_t size, unsigned flags) {
  return allocate(__func__, pointer, size, Kind::Managed, flags);
}

HIP_CALL Code hipHostMalloc(void **pointer, size_t size, unsigned flags) {
  return allocate(__func__, pointer, size, Kind::Host, flags);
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

HIP_CALL Code hipFree(void *pointer) {
  return pointer ? release(__func__, pointer, /*isRegistered=*/false)
                 : finish(Success);
}
HIP_ALIAS(hipFreeAsync, hipFree);
HIP_ALIAS(hipHostFree, hipFree);
HIP_ALIAS(hipFreeHost, hipFree);

HIP_CALL Code hipHostRegister(void *pointer, size_t size, unsigned flags) {
  if (!pointer || size == 0)
    return finish(InvalidValue);
  if (Code code = finish(__func__, HostMemoryAlreadyRegistered,
                         gpu().share({addressOf(pointer), size})))
    return code;
  auto &heap = state<Heap>();
  std::scoped_lock lock(heap.mutex);
  heap.blocks[addressOf(pointer)] = {Kind::Host, size, flags, true};
  return finish(Success);
}

HIP_CALL Code hipHostUnregister(void *pointer) {
  return release(__func__, pointer, /*isRegistered=*/true);
}

HIP_CALL Code hipHostGetDevicePointer(void **onDevice, void *pointer) {
  return blockAt(pointer) ? answer(onDevice, pointer) : finish(InvalidValue);
}

HIP_CALL Code hipHostGetFlags(unsigned *flags, void *pointer) {
  std::optional<Block> block = blockAt(pointer);
  return block ? answer(flags, block->flags) : finish(InvalidValue);
}

HIP_CALL Code hipPointerGetAttributes(PointerAttributes *attributes,
                                      void *pointer) {
  // HIP 5 has 0 for the host and 1 for the device, and no other memory.
  bool isOld = isLinkedTo(__builtin_return_address(0), 5);
  std::optional<Block> block = blockAt(pointer);
  if (!block)
    return isOld || !pointer ? finish(InvalidValue)
                             : answer(attributes, {.device = -2});
  bool onDevice = block->kind == Kind::Device;
  return answer(attributes, {.type = isOld ? int(onDevice) : int(block->kind),
                             .devicePointer = pointer,
                             .hostPointer = onDevice ? nullptr : pointer,
                             .isManaged = block->kind == Kind::Managed,
                             .allocationFlags = block->flags});
}

HIP_CALL Code hipMemGetAddressRange(void **start, size_t *size, void *pointer) {
  std::optional<Span> region = gpu().regionAt(addressOf(pointer));
  if (region && start)
    *start = pointerTo(region->start);
  if (region && size)
    *size = region->size;
  return finish(region ? Success : NotFound);
}

HIP_CALL Code hipMemGetInfo(size_t *available, size_t *total) {
  auto &heap = state<Heap>();
  std::scoped_lock lock(heap.mutex);
  uint64_t left = memoryBytes();
  for (auto [address, block] : heap.blocks)
    left -= block.kind == Kind::Host ? 0 : std::min<uint64_t>(left, block.size);
  if (available)
    *available = left;
  if (total)
    *total = memoryBytes();
  return finish(Success);
}

// With one memory, there is nothing to move.
HIP_CALL Code hipMemPrefetchAsync() { return finish(Success); }
HIP_CALL Code hipMemAdvise() { return finish(Success); }
HIP_CALL Code hipStreamAttachMemAsync() { return finish(Success); }

} // namespace kiln::hip
