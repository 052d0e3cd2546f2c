// Copying. Each call's arguments become those of the most general one, which
// copies a box of bytes.

#include "PerThread.h"
#include "Work.h"

#include "Support/Text.h"

#include <sys/mman.h>
#include <unistd.h>

namespace kiln::hip {

using Side = CopyParameters::Side;

static Address rowAt(const Side &side, size_t row, size_t slice) {
  return addressOf(side.memory.pointer) + side.x +
         ((((side.z + slice) * side.memory.height) + side.y + row) *
          side.memory.pitch);
}

/// From the first byte of the box to its last.
static Span spanOf(const Side &side, const Extent3D &extent) {
  size_t lastRow = llvm::SaturatingMultiplyAdd(
      extent.depth - 1, side.memory.height, extent.height - 1);
  return {rowAt(side, 0, 0), llvm::SaturatingMultiplyAdd(
                                 side.memory.pitch, lastRow, extent.width)};
}

/// HIP goes by the pointers, whatever direction a copy claims, so a false claim
/// only gets a warning. The result tells whether `span` is on the device.
static llvm::Expected<bool> checkSide(const char *call, Span span,
                                      bool claimsDevice) {
  const void *pointer = pointerTo(span.start);
  if (blockAt(pointer)) {
    KILN_TRY(checkOnDevice(span));
    return true;
  }
  if (pointer && !claimsDevice)
    return false;
  Address page = llvm::alignDown(span.start, ::getpagesize());
  if (::msync(pointerTo(page),
              llvm::SaturatingAdd(span.start - page, span.size), MS_ASYNC) != 0)
    return fail("{0} is not in the device's memory", pointer);
  printInProgram(
      {{Severity::Warning,
        text("{0}: {1} should be in the device's memory, but is the host's",
             call, pointer)}});
  return false;
}

static llvm::Error checkSides(const char *call, Copy &copy) {
  const auto &[from, to, extent, direction] = copy.parameters;
  for (const Side &side : {from, to})
    if (llvm::SaturatingAdd(side.x, extent.width) > side.memory.pitch)
      return fail("rows of {0} at offset {1} do not fit in a pitch of {2}",
                  countOf(extent.width, "byte"), side.x, side.memory.pitch);
  bool isWithin = direction >= DeviceToDevice && direction != AnyDirection;
  KILN_TRY(
      checkSide(call, spanOf(to, extent), isWithin || direction == HostToDevice)
          .moveInto(copy.writesDevice));
  return checkSide(call, spanOf(from, extent),
                   isWithin || direction == DeviceToHost)
      .moveInto(copy.readsDevice);
}

Checked copyOf(const char *call, const CopyParameters *parameters) {
  if (!parameters)
    return finish(InvalidValue);
  if (parameters->from.array || parameters->to.array)
    return refuse(call, NotSupported,
                  "texture arrays are not supported on the emulator");
  int direction = parameters->direction;
  if (direction != DeviceToDeviceNoCu &&
      (direction < HostToHost || direction > AnyDirection))
    return finish(InvalidMemcpyDirection);
  if (Code earlier = pendingFault())
    return earlier;
  Copy copy{*parameters};
  if (!parameters->extent.isEmpty())
    if (Code code = finish(call, InvalidValue, checkSides(call, copy)))
      return code;
  return copy;
}

Code perform(const char *call, const Copy &copy) {
  const auto &[from, to, extent, direction] = copy.parameters;
  if (extent.isEmpty())
    return finish(Success);
  // A graph may outlive the memory that it names.
  for (auto [side, isOnDevice] :
       {std::pair(to, copy.writesDevice), std::pair(from, copy.readsDevice)})
    if (isOnDevice)
      if (Code code = finish(call, InvalidValue,
                             gpu().checkInside(spanOf(side, extent))))
        return code;
  for (size_t slice = 0; slice < extent.depth; ++slice)
    for (size_t row = 0; row < extent.height; ++row) {
      Span filled{rowAt(to, row, slice), extent.width};
      const void *source = pointerTo(rowAt(from, row, slice));
      std::memmove(pointerTo(filled.start), source, filled.size);
      if (copy.writesDevice)
        gpu().noteWritten(filled, source);
    }
  return finish(Success);
}

static Checked copyOfRows(const char *call, void *to, size_t toPitch,
                          const void *from, size_t fromPitch, size_t width,
                          size_t height, int direction) {
  if (width > toPitch || width > fromPitch)
    return finish(InvalidPitchValue);
  CopyParameters parameters = {
      {.memory = {const_cast<void *>(from), fromPitch, width, height}},
      {.memory = {to, toPitch, width, height}},
      {width, height, 1},
      direction};
  return copyOf(call, &parameters);
}

Checked copyOf(const char *call, void *to, const void *from, size_t size,
               int direction) {
  return copyOfRows(call, to, size, from, size, size, 1, direction);
}

/// `host` is the number of hipMemoryTypeHost.
template <typename Size>
static CopyParameters translate(const DriverCopy<Size> &copy, int host) {
  auto translateSide = [&](const DriverCopy<Size>::Side &side) -> Side {
    void *pointer = side.memoryKind == host ? side.host : side.device;
    // A pitch or height of 0 leaves no room between rows or slices.
    size_t pitch = side.pitch ? side.pitch : size_t(side.x) + copy.width;
    size_t height = side.height ? side.height : size_t(side.y) + copy.height;
    return {pointer ? nullptr : side.array,
            side.x,
            side.y,
            side.z,
            {pointer, pitch, copy.width, height}};
  };
  return {translateSide(copy.from),
          translateSide(copy.to),
          {copy.width, copy.height, copy.depth},
          AnyDirection};
}

Checked driverCopyOf(const char *call, const void *parameters,
                     const void *caller) {
  if (!parameters)
    return finish(InvalidValue);
  CopyParameters translated =
      isLinkedTo(caller, 5)
          ? translate(*static_cast<const DriverCopy<unsigned> *>(parameters), 0)
          : translate(*static_cast<const DriverCopy<size_t> *>(parameters),
                      int(MemoryKind::Host));
  return copyOf(call, &translated);
}

/// Sets `pointer` to `size` bytes at `offset` in a variable.
static Code partOfSymbol(const char *call, const void *symbol, size_t size,
                         size_t offset, void *&pointer) {
  Span span;
  if (Code code = findSymbol(call, symbol, span))
    return code;
  if (offset > span.size || size > span.size - offset)
    return refuse(call, InvalidValue,
                  "{0} at offset {1} do not fit in a variable of {2}",
                  countOf(size, "byte"), offset, countOf(span.size, "byte"));
  pointer = pointerTo(span.start + offset);
  return Success;
}

Checked copyToSymbol(const char *call, const void *symbol, const void *from,
                     size_t size, size_t offset, int direction) {
  void *to = nullptr;
  Code code = partOfSymbol(call, symbol, size, offset, to);
  return code ? code : copyOf(call, to, from, size, direction);
}

Checked copyFromSymbol(const char *call, void *to, const void *symbol,
                       size_t size, size_t offset, int direction) {
  void *from = nullptr;
  Code code = partOfSymbol(call, symbol, size, offset, from);
  return code ? code : copyOf(call, to, from, size, direction);
}

HIP_WITH_ASYNC(hipMemcpy, copyOf(__func__, to, from, size, direction), void *to,
               const void *from, size_t size, int direction)
HIP_ALIAS(hipMemcpyWithStream, hipMemcpyAsync);
HIP_PER_THREAD(hipMemcpy)
HIP_PER_THREAD(hipMemcpyAsync)

HIP_WITH_ASYNC(hipMemcpy2D,
               copyOfRows(__func__, to, toPitch, from, fromPitch, width, height,
                          direction),
               void *to, size_t toPitch, const void *from, size_t fromPitch,
               size_t width, size_t height, int direction)
HIP_PER_THREAD(hipMemcpy2D)
HIP_PER_THREAD(hipMemcpy2DAsync)

HIP_WITH_ASYNC(hipMemcpy3D, copyOf(__func__, parameters),
               const CopyParameters *parameters)
HIP_PER_THREAD(hipMemcpy3D)
HIP_PER_THREAD(hipMemcpy3DAsync)

HIP_WITH_ASYNC(hipDrvMemcpy3D,
               driverCopyOf(__func__, parameters, __builtin_return_address(0)),
               const void *parameters)

/// The attributes are only hints.
HIP_CALL Code hipMemcpyBatchAsync(void **to, void **from, const size_t *sizes,
                                  size_t count, const void *, const size_t *,
                                  size_t, size_t *failed, Stream *stream) {
  if (!to || !from || !sizes || !count || !failed)
    return finish(InvalidValue);
  for (*failed = 0; *failed < count; ++*failed)
    if (Code code = submit(__func__, stream,
                           copyOf(__func__, to[*failed], from[*failed],
                                  sizes[*failed], AnyDirection)))
      return code;
  return answer(failed, SIZE_MAX);
}

HIP_WITH_ASYNC(hipMemcpyHtoD, copyOf(__func__, to, from, size, HostToDevice),
               void *to, const void *from, size_t size)
HIP_WITH_ASYNC(hipMemcpyDtoH, copyOf(__func__, to, from, size, DeviceToHost),
               void *to, const void *from, size_t size)
HIP_WITH_ASYNC(hipMemcpyDtoD, copyOf(__func__, to, from, size, DeviceToDevice),
               void *to, const void *from, size_t size)
HIP_WITH_ASYNC(hipMemcpyPeer,
               toDevice || fromDevice
                   ? finish(InvalidDevice)
                   : copyOf(__func__, to, from, size, DeviceToDevice),
               void *to, int toDevice, const void *from, int fromDevice,
               size_t size)

HIP_WITH_ASYNC(hipMemcpyToSymbol,
               copyToSymbol(__func__, symbol, from, size, offset, direction),
               const void *symbol, const void *from, size_t size, size_t offset,
               int direction)
HIP_PER_THREAD(hipMemcpyToSymbol)
HIP_PER_THREAD(hipMemcpyToSymbolAsync)

HIP_WITH_ASYNC(hipMemcpyFromSymbol,
               copyFromSymbol(__func__, to, symbol, size, offset, direction),
               void *to, const void *symbol, size_t size, size_t offset,
               int direction)
HIP_PER_THREAD(hipMemcpyFromSymbol)
HIP_PER_THREAD(hipMemcpyFromSymbolAsync)

} // namespace kiln::hip
