// What a program can set for the whole device.

#include "StandIn.h"

#include "Support/Text.h"

namespace kiln::hip {
namespace {

/// hipLimit_t.
enum Limit : int { StackSize, PrintfFifoSize, MallocHeapSize };

} // namespace

// HIP's defaults. The heap grows beyond its first size, there as here.
static std::atomic<size_t> stackBytes = 1024;
static std::atomic<size_t> heapBytes = 8 << 20;

static Code refuseLimit(const char *call, int limit) {
  constexpr int firstOfScratch = 0x1000, lastOfScratch = 0x1002;
  if (limit == PrintfFifoSize)
    return finish(UnsupportedLimit);
  if (limit >= firstOfScratch && limit <= lastOfScratch)
    return refuse(call, UnsupportedLimit,
                  "the emulator has no limits on scratch memory");
  return finish(InvalidValue);
}

HIP_CALL Code hipDeviceGetLimit(size_t *value, int limit) {
  if (limit != StackSize && limit != MallocHeapSize)
    return refuseLimit(__func__, limit);
  return answer(value, limit == StackSize ? stackBytes : heapBytes);
}

HIP_CALL Code hipDeviceSetLimit(int limit, size_t value) {
  constexpr size_t largestStack = (128 << 10) - 16, emulatedStack = 16 << 10;
  if (limit != StackSize && limit != MallocHeapSize)
    return refuseLimit(__func__, limit);
  if (value > (limit == StackSize ? largestStack : memoryBytes()))
    return finish(InvalidValue);
  if (limit == MallocHeapSize)
    heapBytes = value;
  else
    stackBytes = llvm::alignTo(value, 16);
  if (limit == StackSize && value > emulatedStack)
    printInProgram(
        {{Severity::Warning,
          text("{0}: the emulator gives each thread a stack of {1}, not {2}",
               __func__, humanSize(emulatedStack), humanSize(value))}});
  return finish(Success);
}

static std::atomic<unsigned> deviceFlags = 0;

HIP_CALL Code hipSetDeviceFlags(unsigned flags) {
  deviceFlags = flags;
  return finish(Success);
}

HIP_CALL Code hipGetDeviceFlags(unsigned *flags) {
  return answer(flags, deviceFlags);
}

// Hints, which AMD's GPUs have no use for either.
HIP_CALL Code hipDeviceSetCacheConfig() { return finish(Success); }
HIP_CALL Code hipDeviceSetSharedMemConfig() { return finish(Success); }

HIP_CALL Code hipDeviceGetCacheConfig(int *preference) {
  constexpr int none = 0;
  return answer(preference, none);
}

HIP_CALL Code hipDeviceGetSharedMemConfig(int *bankSize) {
  constexpr int fourBytes = 1;
  return answer(bankSize, fourBytes);
}

} // namespace kiln::hip
