// Stream-ordered allocation. A pool keeps nothing for reuse, so that a kernel
// which touches freed memory faults.

#include "Capture.h"
#include "Handles.h"

namespace kiln::hip {

/// hipMemPoolAttr.
enum PoolAttribute : int {
  FirstReusePolicy = 1,
  LastReusePolicy = 3,
  ReleaseThreshold,
  ReservedNow,
  ReservedAtMost,
  UsedNow,
  UsedAtMost,
};

struct Pool {
  /// Its blocks may outlive the pool.
  std::shared_ptr<Usage> usage = std::make_shared<Usage>();
  // Kept only to be read back.
  std::array<int, LastReusePolicy> reusePolicies = {1, 1, 1};
  uint64_t releaseThreshold = 0;
};

/// Null stands for the default one.
static std::atomic<Pool *> chosenPool = nullptr;

static Pool *currentPool() {
  Pool *chosen = chosenPool;
  return chosen ? chosen : &state<Pool>();
}

static bool isValid(const Pool *pool) {
  return pool == &state<Pool>() || state<Handles<Pool>>().has(pool);
}

HIP_CALL Code hipDeviceGetDefaultMemPool(Pool **pool, int ordinal) {
  return ordinal ? finish(InvalidDevice) : answer(pool, &state<Pool>());
}

HIP_CALL Code hipDeviceGetMemPool(Pool **pool, int ordinal) {
  return ordinal ? finish(InvalidValue) : answer(pool, currentPool());
}

HIP_CALL Code hipDeviceSetMemPool(int ordinal, Pool *pool) {
  if (ordinal || !isValid(pool))
    return finish(InvalidValue);
  chosenPool = pool;
  return finish(Success);
}

HIP_CALL Code hipMemPoolCreate(Pool **pool, const PoolProperties *properties) {
  return properties && properties->isValid()
             ? state<Handles<Pool>>().create(pool, {})
             : finish(InvalidValue);
}

HIP_CALL Code hipMemPoolDestroy(Pool *pool) {
  auto &pools = state<Handles<Pool>>();
  if (!pools.has(pool))
    return finish(InvalidValue);
  if (chosenPool == pool)
    chosenPool = nullptr;
  return pools.destroy(pool);
}

HIP_CALL Code hipMemPoolTrimTo(Pool *pool) {
  return finish(isValid(pool) ? Success : InvalidValue);
}

static bool isReusePolicy(int attribute) {
  return attribute >= FirstReusePolicy && attribute <= LastReusePolicy;
}

HIP_CALL Code hipMemPoolGetAttribute(Pool *pool, int attribute, void *value) {
  auto *bytes = static_cast<uint64_t *>(value);
  if (!isValid(pool))
    return finish(InvalidValue);
  if (isReusePolicy(attribute))
    return answer(static_cast<int *>(value),
                  pool->reusePolicies[attribute - FirstReusePolicy]);
  if (attribute == ReleaseThreshold)
    return answer(bytes, pool->releaseThreshold);
  if (attribute == ReservedNow || attribute == UsedNow)
    return answer(bytes, pool->usage->current);
  if (attribute == ReservedAtMost || attribute == UsedAtMost)
    return answer(bytes, pool->usage->highest);
  return finish(InvalidValue);
}

HIP_CALL Code hipMemPoolSetAttribute(Pool *pool, int attribute,
                                     const void *value) {
  const auto *bytes = static_cast<const uint64_t *>(value);
  if (!isValid(pool) || !value)
    return finish(InvalidValue);
  if (isReusePolicy(attribute))
    pool->reusePolicies[attribute - FirstReusePolicy] =
        *static_cast<const int *>(value);
  else if (attribute == ReleaseThreshold)
    pool->releaseThreshold = *bytes;
  else if ((attribute == ReservedAtMost || attribute == UsedAtMost) && !*bytes)
    pool->usage->highest = 0;
  else
    return finish(InvalidValue);
  return finish(Success);
}

HIP_CALL Code hipMallocFromPoolAsync(void **pointer, size_t size, Pool *pool,
                                     Stream *stream) {
  if (!pointer || !isValid(pool))
    return finish(InvalidValue);
  if (!isValid(stream))
    return finish(InvalidHandle);
  if (size == 0 || !isCaptured(stream))
    return allocateBlock(__func__, pointer,
                         {.span = {0, size}, .pool = pool->usage});
  AllocationParameters parameters = {.size = size};
  Code code = submit(__func__, stream, allocationOf(__func__, &parameters));
  *pointer = code ? nullptr : parameters.pointer;
  return code;
}

HIP_CALL Code hipMallocAsync(void **pointer, size_t size, Stream *stream) {
  return hipMallocFromPoolAsync(pointer, size, currentPool(), stream);
}

HIP_CALL Code hipFreeAsync(void *pointer, Stream *stream) {
  if (!pointer)
    return finish(Success);
  return submit(__func__, stream,
                isCaptured(stream) ? releaseOf(__func__, pointer)
                                   : Release{pointer});
}

} // namespace kiln::hip
