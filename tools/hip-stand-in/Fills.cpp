// Filling the device's memory with a value of one, two or four bytes.

#include "PerThread.h"
#include "Work.h"

namespace kiln::hip {

static size_t rowBytes(const FillParameters &parameters) {
  return llvm::SaturatingMultiply<size_t>(parameters.width,
                                          parameters.elementSize);
}

/// From the first byte that is filled to the last.
static Span spanOf(const Fill &fill) {
  const FillParameters &parameters = fill.parameters;
  if (!parameters.width || !parameters.height || !fill.depth)
    return {};
  size_t slice = llvm::SaturatingMultiplyAdd(
      parameters.pitch, parameters.height - 1, rowBytes(parameters));
  return {addressOf(parameters.to),
          llvm::SaturatingMultiplyAdd(fill.slicePitch, fill.depth - 1, slice)};
}

Checked fillOf(const char *call, const Fill &fill) {
  const FillParameters &parameters = fill.parameters;
  if (!llvm::is_contained({1U, 2U, 4U}, parameters.elementSize))
    return refuse(call, InvalidValue, "an element has 1, 2 or 4 bytes, not {0}",
                  parameters.elementSize);
  if (parameters.height > 1 && rowBytes(parameters) > parameters.pitch)
    return refuse(call, InvalidValue,
                  "rows of {0} bytes do not fit in a pitch of {1}",
                  rowBytes(parameters), parameters.pitch);
  if (Code earlier = pendingFault())
    return earlier;
  if (Span span = spanOf(fill); span.size)
    if (Code code = finish(call, InvalidValue, checkOnDevice(span)))
      return code;
  return fill;
}

Code perform(const char *call, const Fill &fill) {
  const FillParameters &parameters = fill.parameters;
  Span span = spanOf(fill);
  if (span.size == 0)
    return finish(Success);
  // A graph may outlive the memory that it names.
  if (Code code = finish(call, InvalidValue, gpu().checkInside(span)))
    return code;
  auto *first = static_cast<char *>(parameters.to);
  size_t width = rowBytes(parameters);
  std::memcpy(first, &parameters.value, parameters.elementSize);
  for (size_t done = parameters.elementSize; done < width; done *= 2)
    std::memcpy(first + done, first, std::min(done, width - done));
  for (size_t slice = 0; slice < fill.depth; ++slice)
    for (size_t row = 0; row < parameters.height; ++row) {
      char *start =
          first + (slice * fill.slicePitch) + (row * parameters.pitch);
      if (start != first)
        std::memmove(start, first, width);
      gpu().noteWritten({addressOf(start), width});
    }
  return Success;
}

template <typename T>
static Checked fillOfRows(const char *call, void *to, T value, size_t width,
                          size_t pitch = 0, size_t height = 1) {
  return fillOf(call, {{to, sizeof value, height, pitch, value, width}});
}

HIP_WITH_ASYNC(hipMemset, fillOfRows<uint8_t>(__func__, to, value, size),
               void *to, int value, size_t size)
HIP_PER_THREAD(hipMemset)
HIP_PER_THREAD(hipMemsetAsync)
HIP_ALIAS(hipMemsetD8, hipMemset);
HIP_ALIAS(hipMemsetD8Async, hipMemsetAsync);

HIP_WITH_ASYNC(hipMemsetD16, fillOfRows(__func__, to, value, count), void *to,
               uint16_t value, size_t count)
HIP_WITH_ASYNC(hipMemsetD32, fillOfRows(__func__, to, value, count), void *to,
               uint32_t value, size_t count)

HIP_WITH_ASYNC(hipMemset2D,
               width > pitch ? finish(InvalidValue)
                             : fillOfRows<uint8_t>(__func__, to, value, width,
                                                   pitch, height),
               void *to, size_t pitch, int value, size_t width, size_t height)
HIP_PER_THREAD(hipMemset2D)
HIP_PER_THREAD(hipMemset2DAsync)

HIP_WITH_ASYNC(hipMemset3D,
               fillOf(__func__,
                      {{to.pointer, 1, extent.height, to.pitch, uint8_t(value),
                        extent.width},
                       extent.depth,
                       llvm::SaturatingMultiply(to.pitch, to.height)}),
               PitchedPointer to, int value, Extent3D extent)
HIP_PER_THREAD(hipMemset3D)
HIP_PER_THREAD(hipMemset3DAsync)

} // namespace kiln::hip
