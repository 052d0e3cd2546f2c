// Streams and events.

#include "StandIn.h"

#include <chrono>

namespace kiln::hip {

struct Stream {
  unsigned flags = 0;
  int priority = 0;
};

struct Event {
  static constexpr unsigned disableTiming = 2;
  unsigned flags = 0;
  std::optional<std::chrono::steady_clock::time_point> recorded;
};

namespace {

/// The objects that the program holds, so that a stale handle is an error.
template <typename T>
class Handles {
public:
  Code create(T **handle, T value) {
    if (!handle)
      return finish(InvalidValue);
    auto made = std::make_unique<T>(value);
    *handle = made.get();
    std::scoped_lock lock(mutex);
    live[*handle] = std::move(made);
    return finish(Success);
  }
  Code destroy(const T *handle) {
    std::scoped_lock lock(mutex);
    return finish(live.erase(handle) ? Success : InvalidHandle);
  }
  bool has(const T *handle) {
    std::scoped_lock lock(mutex);
    return live.contains(handle);
  }

private:
  ForkSafeMutex mutex;
  std::map<const T *, std::unique_ptr<T>> live;
};

} // namespace

/// The null stream, hipStreamLegacy or hipStreamPerThread.
static bool isBuiltIn(const Stream *stream) { return addressOf(stream) <= 2; }

bool isValid(const Stream *stream) {
  return isBuiltIn(stream) || state<Handles<Stream>>().has(stream);
}

static bool isValid(const Event *event) {
  return state<Handles<Event>>().has(event);
}

HIP_CALL Code hipStreamCreateWithPriority(Stream **stream, unsigned flags,
                                          int priority) {
  return state<Handles<Stream>>().create(stream, {flags, priority});
}

HIP_CALL Code hipStreamCreateWithFlags(Stream **stream, unsigned flags) {
  return hipStreamCreateWithPriority(stream, flags, 0);
}

HIP_CALL Code hipStreamCreate(Stream **stream) {
  return hipStreamCreateWithFlags(stream, 0);
}

HIP_CALL Code hipStreamDestroy(Stream *stream) {
  return state<Handles<Stream>>().destroy(stream);
}

HIP_CALL Code hipStreamGetFlags(Stream *stream, unsigned *flags) {
  return isValid(stream) ? answer(flags, isBuiltIn(stream) ? 0 : stream->flags)
                         : finish(InvalidHandle);
}
HIP_PER_THREAD(hipStreamGetFlags);

HIP_CALL Code hipStreamGetPriority(Stream *stream, int *priority) {
  return isValid(stream)
             ? answer(priority, isBuiltIn(stream) ? 0 : stream->priority)
             : finish(InvalidHandle);
}
HIP_PER_THREAD(hipStreamGetPriority);

/// Answers 0: the device's number, or that nothing is being captured.
HIP_CALL Code hipStreamGetDevice(Stream *stream, int *value) {
  return isValid(stream) ? answer(value, 0) : finish(InvalidHandle);
}
HIP_ALIAS(hipStreamIsCapturing, hipStreamGetDevice);
HIP_PER_THREAD(hipStreamIsCapturing);

HIP_CALL Code hipStreamSynchronize(Stream *stream) {
  return isValid(stream) ? pendingFault() : finish(InvalidHandle);
}
HIP_PER_THREAD(hipStreamSynchronize);
HIP_ALIAS(hipStreamQuery, hipStreamSynchronize);
HIP_PER_THREAD(hipStreamQuery);

HIP_CALL Code hipStreamWaitEvent(Stream *stream, Event *event) {
  return finish(isValid(stream) && isValid(event) ? Success : InvalidHandle);
}
HIP_PER_THREAD(hipStreamWaitEvent);

HIP_CALL Code hipStreamAddCallback(Stream *stream,
                                   void (*callback)(Stream *, Code, void *),
                                   void *data) {
  if (!callback || !isValid(stream))
    return finish(InvalidValue);
  callback(stream, pendingFault(), data);
  return finish(Success);
}
HIP_PER_THREAD(hipStreamAddCallback);

HIP_CALL Code hipLaunchHostFunc(Stream *stream, void (*function)(void *),
                                void *data) {
  if (!function || !isValid(stream))
    return finish(InvalidValue);
  function(data);
  return finish(Success);
}
HIP_PER_THREAD(hipLaunchHostFunc);

HIP_CALL Code hipEventCreateWithFlags(Event **event, unsigned flags) {
  return state<Handles<Event>>().create(event, {flags});
}

HIP_CALL Code hipEventCreate(Event **event) {
  return hipEventCreateWithFlags(event, 0);
}

HIP_CALL Code hipEventDestroy(Event *event) {
  return state<Handles<Event>>().destroy(event);
}

HIP_CALL Code hipEventRecord(Event *event, Stream *stream) {
  if (!isValid(event) || !isValid(stream))
    return finish(InvalidHandle);
  event->recorded = std::chrono::steady_clock::now();
  return finish(Success);
}
HIP_PER_THREAD(hipEventRecord);
HIP_ALIAS(hipEventRecordWithFlags, hipEventRecord);

HIP_CALL Code hipEventSynchronize(Event *event) {
  return isValid(event) ? pendingFault() : finish(InvalidHandle);
}
HIP_ALIAS(hipEventQuery, hipEventSynchronize);

HIP_CALL Code hipEventElapsedTime(float *milliseconds, Event *start,
                                  Event *stop) {
  for (Event *event : {start, stop})
    if (!isValid(event) || !event->recorded ||
        (event->flags & Event::disableTiming))
      return finish(InvalidHandle);
  return answer(milliseconds, std::chrono::duration<float, std::milli>(
                                  *stop->recorded - *start->recorded)
                                  .count());
}

} // namespace kiln::hip
