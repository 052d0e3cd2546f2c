// Copying and filling.

#include "StandIn.h"

#include "Support/Text.h"

#include <sys/mman.h>
#include <unistd.h>

namespace kiln::hip {
namespace {

/// hipMemcpyKind.
enum Direction : int {
  HostToHost,
  HostToDevice,
  DeviceToHost,
  DeviceToDevice,
  Default,
  DeviceToDeviceNoCu = 1024,
};

} // namespace

/// HIP goes by the pointers, whatever direction a copy claims, so a false claim
/// only gets a warning.
static llvm::Error checkSide(const char *call, const void *pointer, size_t size,
                             bool claimsDevice) {
  Address address = addressOf(pointer);
  if (gpu().regionAt(address))
    return gpu().checkInside({address, size});
  Address page = llvm::alignDown(address, ::getpagesize());
  if (pointer && !claimsDevice)
    return llvm::Error::success();
  if (::msync(pointerTo(page), llvm::SaturatingAdd(address - page, size),
              MS_ASYNC) != 0)
    return fail("{0} is not in the device's memory", pointer);
  print({{Severity::Warning,
          text("{0}: {1} should be in the device's memory, but is the host's",
               call, pointer)}});
  return llvm::Error::success();
}

static uint64_t extentOf(size_t pitch, size_t width, size_t height) {
  return llvm::SaturatingMultiplyAdd(pitch, height - 1, width);
}

static Code copy(const char *call, void *to, size_t toPitch, const void *from,
                 size_t fromPitch, size_t width, size_t height, int direction) {
  if (direction == DeviceToDeviceNoCu)
    direction = DeviceToDevice;
  if (direction < HostToHost || direction > Default)
    return finish(InvalidMemcpyDirection);
  if (width > toPitch || width > fromPitch)
    return finish(InvalidPitchValue);
  if (Code earlier = pendingFault(); earlier || width == 0 || height == 0)
    return earlier;
  auto attempt = [&]() -> llvm::Error {
    KILN_TRY(
        checkSide(call, to, extentOf(toPitch, width, height),
                  direction == HostToDevice || direction == DeviceToDevice));
    KILN_TRY(
        checkSide(call, from, extentOf(fromPitch, width, height),
                  direction == DeviceToHost || direction == DeviceToDevice));
    for (size_t row = 0; row < height; ++row)
      std::memmove(static_cast<char *>(to) + (row * toPitch),
                   static_cast<const char *>(from) + (row * fromPitch), width);
    return llvm::Error::success();
  };
  return finish(call, InvalidValue, attempt());
}

HIP_CALL Code hipMemcpy(void *to, const void *from, size_t size,
                        int direction) {
  return copy(__func__, to, size, from, size, size, 1, direction);
}
HIP_ALIAS(hipMemcpyWithStream, hipMemcpy);
HIP_ASYNC_AND_PER_THREAD(hipMemcpy);

HIP_CALL Code hipMemcpy2D(void *to, size_t toPitch, const void *from,
                          size_t fromPitch, size_t width, size_t height,
                          int direction) {
  return copy(__func__, to, toPitch, from, fromPitch, width, height, direction);
}
HIP_ASYNC_AND_PER_THREAD(hipMemcpy2D);

HIP_CALL Code hipMemcpyHtoD(void *to, const void *from, size_t size) {
  return copy(__func__, to, size, from, size, size, 1, HostToDevice);
}
HIP_ALIAS(hipMemcpyHtoDAsync, hipMemcpyHtoD);

HIP_CALL Code hipMemcpyDtoH(void *to, const void *from, size_t size) {
  return copy(__func__, to, size, from, size, size, 1, DeviceToHost);
}
HIP_ALIAS(hipMemcpyDtoHAsync, hipMemcpyDtoH);

HIP_CALL Code hipMemcpyDtoD(void *to, const void *from, size_t size) {
  return copy(__func__, to, size, from, size, size, 1, DeviceToDevice);
}
HIP_ALIAS(hipMemcpyDtoDAsync, hipMemcpyDtoD);

HIP_CALL Code hipMemcpyPeer(void *to, int toDevice, const void *from,
                            int fromDevice, size_t size) {
  return toDevice || fromDevice ? finish(InvalidDevice)
                                : hipMemcpyDtoD(to, from, size);
}
HIP_ALIAS(hipMemcpyPeerAsync, hipMemcpyPeer);

/// Sets `pointer` to `size` bytes at `offset` in a variable.
static Code partOfSymbol(const char *call, const void *symbol, size_t size,
                         size_t offset, void *&pointer) {
  Span span;
  if (Code code = findSymbol(call, symbol, span))
    return code;
  if (offset > span.size || size > span.size - offset)
    return finish(call, InvalidValue,
                  fail("{0} at offset {1} do not fit in a variable of {2}",
                       countOf(size, "byte"), offset,
                       countOf(span.size, "byte")));
  pointer = pointerTo(span.start + offset);
  return Success;
}

HIP_CALL Code hipMemcpyToSymbol(const void *symbol, const void *from,
                                size_t size, size_t offset, int direction) {
  void *to = nullptr;
  Code code = partOfSymbol(__func__, symbol, size, offset, to);
  return code ? code : copy(__func__, to, size, from, size, size, 1, direction);
}
HIP_ASYNC_AND_PER_THREAD(hipMemcpyToSymbol);

HIP_CALL Code hipMemcpyFromSymbol(void *to, const void *symbol, size_t size,
                                  size_t offset, int direction) {
  void *from = nullptr;
  Code code = partOfSymbol(__func__, symbol, size, offset, from);
  return code ? code : copy(__func__, to, size, from, size, size, 1, direction);
}
HIP_ASYNC_AND_PER_THREAD(hipMemcpyFromSymbol);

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

template <typename T>
static Code fill(const char *call, void *to, T value, size_t count,
                 size_t pitch = 0, size_t height = 1) {
  if (Code earlier = pendingFault(); earlier || count == 0 || height == 0)
    return earlier;
  size_t width = llvm::SaturatingMultiply(count, sizeof value);
  if (Code code = finish(
          call, InvalidValue,
          gpu().checkInside({addressOf(to), extentOf(pitch, width, height)})))
    return code;
  for (size_t row = 0; row < height; ++row)
    for (size_t at = 0; at < width; at += sizeof value)
      std::memcpy(static_cast<char *>(to) + (row * pitch) + at, &value,
                  sizeof value);
  return Success;
}

HIP_CALL Code hipMemset(void *to, int value, size_t size) {
  return fill<uint8_t>(__func__, to, value, size);
}
HIP_ASYNC_AND_PER_THREAD(hipMemset);
HIP_ALIAS(hipMemsetD8, hipMemset);
HIP_ALIAS(hipMemsetD8Async, hipMemset);

HIP_CALL Code hipMemsetD16(void *to, uint16_t value, size_t count) {
  return fill(__func__, to, value, count);
}
HIP_ALIAS(hipMemsetD16Async, hipMemsetD16);

HIP_CALL Code hipMemsetD32(void *to, int value, size_t count) {
  return fill(__func__, to, value, count);
}
HIP_ALIAS(hipMemsetD32Async, hipMemsetD32);

HIP_CALL Code hipMemset2D(void *to, size_t pitch, int value, size_t width,
                          size_t height) {
  return width > pitch
             ? finish(InvalidValue)
             : fill<uint8_t>(__func__, to, value, width, pitch, height);
}
HIP_ASYNC_AND_PER_THREAD(hipMemset2D);

} // namespace kiln::hip
