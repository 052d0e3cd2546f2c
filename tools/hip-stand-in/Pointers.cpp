// Questions about an address.

#include "Memory.h"

namespace kiln::hip {
namespace {

/// hipPointerAttribute_t.
struct PointerAttributes {
  int type, device;
  void *devicePointer, *hostPointer;
  int isManaged;
  unsigned allocationFlags;
};

/// hipPointer_attribute, less what HIP does not answer either.
enum Attribute : int {
  Context = 1,
  MemoryType,
  DevicePointer,
  HostPointer,
  BufferId = 7,
  IsManaged,
  DeviceOrdinal,
  RangeStart = 11,
  RangeSize,
  Mapped,
  AccessFlags = 16,
  PoolHandle,
};

} // namespace

/// The ordinal that HIP gives for ordinary host memory.
constexpr int noDevice = -2;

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
                             : answer(attributes, {.device = noDevice});
  bool onDevice = block->kind == MemoryKind::Device;
  return answer(attributes, {.type = isOld ? int(onDevice) : int(block->kind),
                             .devicePointer = pointer,
                             .hostPointer = onDevice ? nullptr : pointer,
                             .isManaged = block->kind == MemoryKind::Managed,
                             .allocationFlags = block->flags});
}

/// As in HIP, an unknown pointer gets both an error and a neutral value.
static Code readAttribute(const char *call, void *data, int attribute,
                          void *pointer, const void *caller) {
  std::optional<Block> found = blockAt(pointer);
  Block block = found.value_or(Block());
  auto give = [&]<typename T>(T value, bool isKnown, T neutral = T()) {
    *static_cast<T *>(data) = isKnown ? value : neutral;
    return isKnown ? Success : InvalidValue;
  };
  bool isKnown = found.has_value();
  bool onDevice = block.kind == MemoryKind::Device;
  switch (attribute) {
  case MemoryType:
    // HIP 6 put "unregistered" before the host and the device.
    return give(int(onDevice) + !isLinkedTo(caller, 5), isKnown);
  case DevicePointer:
    return give(pointer, isKnown);
  case HostPointer:
    return give(pointer, isKnown && !onDevice);
  case BufferId:
    return give(block.id, isKnown);
  case IsManaged:
    return give(block.kind == MemoryKind::Managed, isKnown);
  case DeviceOrdinal:
    return give(0, isKnown, noDevice);
  case RangeStart:
    return give(block.span.start, isKnown);
  case RangeSize:
    return give(uint32_t(block.span.size), isKnown);
  case Mapped:
    return give(true, isKnown);
  case AccessFlags:
    return give(block.flags, /*isKnown=*/true);
  default:
    if (attribute < Context || attribute > PoolHandle)
      return InvalidValue;
    return refuse(call, NotSupported,
                  "the attribute {0} is not supported on the emulator",
                  attribute);
  }
}

HIP_CALL Code hipPointerGetAttribute(void *data, int attribute, void *pointer) {
  if (!data || !pointer)
    return finish(InvalidValue);
  return finish(readAttribute(__func__, data, attribute, pointer,
                              __builtin_return_address(0)));
}

/// Succeeds whatever the pointer.
HIP_CALL Code hipDrvPointerGetAttributes(unsigned count, const int *attributes,
                                         void **data, void *pointer) {
  if (!count || !attributes || !data || !pointer ||
      llvm::is_contained(llvm::ArrayRef(data, count), nullptr))
    return finish(InvalidValue);
  for (unsigned index = 0; index < count; ++index)
    readAttribute(__func__, data[index], attributes[index], pointer,
                  __builtin_return_address(0));
  return finish(Success);
}

HIP_CALL Code hipMemGetAddressRange(void **start, size_t *size, void *pointer) {
  std::optional<Block> block = blockAt(pointer);
  if (block && start)
    *start = pointerTo(block->span.start);
  if (block && size)
    *size = block->span.size;
  return finish(block ? Success : NotFound);
}

HIP_CALL Code hipMemPtrGetInfo(void *pointer, size_t *size) {
  std::optional<Block> block = blockAt(pointer);
  return block ? answer(size, block->span.size) : finish(InvalidValue);
}

HIP_CALL Code hipGetSymbolAddress(void **pointer, const void *symbol) {
  Span span;
  Code code = findSymbol(__func__, symbol, span);
  return code ? code : answer(pointer, pointerTo(span.start));
}

HIP_CALL Code hipGetSymbolSize(size_t *size, const void *symbol) {
  Span span;
  Code code = findSymbol(__func__, symbol, span);
  return code ? code : answer(size, span.size);
}

} // namespace kiln::hip
