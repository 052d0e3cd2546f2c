// Streams and events.

#include "Capture.h"
#include "Handles.h"
#include "PerThread.h"

#include <chrono>

namespace kiln::hip {

struct Stream {
  static constexpr unsigned nonBlocking = 1;
  unsigned flags = 0;
  int priority = 0;
  uint64_t id = 0;
};

struct Event {
  static constexpr unsigned disableTiming = 2;
  unsigned flags = 0;
  std::optional<std::chrono::steady_clock::time_point> recorded;
};

/// The null stream, hipStreamLegacy or hipStreamPerThread.
static bool isBuiltIn(const Stream *stream) { return addressOf(stream) <= 2; }

bool isValid(const Stream *stream) {
  return isBuiltIn(stream) || state<Handles<Stream>>().has(stream);
}

bool isBlocking(const Stream *stream) {
  return isBuiltIn(stream) || !(stream->flags & Stream::nonBlocking);
}

static uint64_t newStreamId() {
  static std::atomic<uint64_t> count = 0;
  return ++count;
}

bool isValid(const Event *event) { return state<Handles<Event>>().has(event); }

HIP_CALL Code hipStreamCreateWithPriority(Stream **stream, unsigned flags,
                                          int priority) {
  return state<Handles<Stream>>().create(stream,
                                         {flags, priority, newStreamId()});
}

HIP_CALL Code hipStreamCreateWithFlags(Stream **stream, unsigned flags) {
  return hipStreamCreateWithPriority(stream, flags, 0);
}

HIP_CALL Code hipStreamCreate(Stream **stream) {
  return hipStreamCreateWithFlags(stream, 0);
}

HIP_CALL Code hipStreamDestroy(Stream *stream) {
  if (!isBuiltIn(stream))
    leaveCapture(stream);
  return state<Handles<Stream>>().destroy(stream);
}

HIP_CALL Code hipStreamGetFlags(Stream *stream, unsigned *flags) {
  return isValid(stream) ? answer(flags, isBuiltIn(stream) ? 0 : stream->flags)
                         : finish(InvalidHandle);
}
HIP_PER_THREAD(hipStreamGetFlags)

HIP_CALL Code hipStreamGetPriority(Stream *stream, int *priority) {
  return isValid(stream)
             ? answer(priority, isBuiltIn(stream) ? 0 : stream->priority)
             : finish(InvalidHandle);
}
HIP_PER_THREAD(hipStreamGetPriority)

HIP_CALL Code hipStreamGetId(Stream *stream, uint64_t *id) {
  static thread_local const uint64_t ofThisThread = newStreamId();
  if (!isValid(stream))
    return finish(InvalidHandle);
  if (isLegacy(stream))
    return answer(id, 0);
  return answer(id, isBuiltIn(stream) ? ofThisThread : stream->id);
}

HIP_CALL Code hipStreamGetDevice(Stream *stream, int *ordinal) {
  return isValid(stream) ? answer(ordinal, 0) : finish(InvalidHandle);
}

HIP_CALL int hipGetStreamDeviceId(Stream *stream) {
  return isValid(stream) ? 0 : -1;
}

static Code await(const char *call, Stream *stream) {
  if (!isValid(stream))
    return finish(InvalidHandle);
  Code code = refuseIfCaptured(call, stream);
  if (!code && !isLegacy(stream))
    code = refuseIfUnsafeForCapture(call);
  return code ? code : pendingFault();
}

HIP_CALL Code hipStreamSynchronize(Stream *stream) {
  return await(__func__, stream);
}
HIP_PER_THREAD(hipStreamSynchronize)

HIP_CALL Code hipStreamQuery(Stream *stream) { return await(__func__, stream); }
HIP_PER_THREAD(hipStreamQuery)

/// hipEventRecordExternal and hipEventWaitExternal ask for a node, where the
/// same call without them only orders the nodes of a capture.
constexpr unsigned external = 1;

HIP_CALL Code hipStreamWaitEvent(Stream *stream, Event *event, unsigned flags) {
  if (!isValid(stream) || !isValid(event))
    return finish(InvalidHandle);
  if (flags > external)
    return finish(InvalidValue);
  return flags ? submit(__func__, stream, EventWait{event})
               : waitInCapture(__func__, stream, event);
}
HIP_PER_THREAD(hipStreamWaitEvent)

HIP_CALL Code hipStreamAddCallback(Stream *stream,
                                   void (*callback)(Stream *, Code, void *),
                                   void *data) {
  if (!callback || !isValid(stream))
    return finish(InvalidValue);
  if (Code code = refuseIfCaptured(__func__, stream))
    return code;
  callback(stream, pendingFault(), data);
  return finish(Success);
}
HIP_PER_THREAD(hipStreamAddCallback)

HIP_CALL Code hipLaunchHostFunc(Stream *stream, void (*function)(void *),
                                void *data) {
  if (!function || !isValid(stream))
    return finish(InvalidValue);
  return submit(__func__, stream, HostCall{function, data});
}
HIP_PER_THREAD(hipLaunchHostFunc)

HIP_CALL Code hipEventCreateWithFlags(Event **event, unsigned flags) {
  return state<Handles<Event>>().create(event, {flags});
}

HIP_CALL Code hipEventCreate(Event **event) {
  return hipEventCreateWithFlags(event, 0);
}

HIP_CALL Code hipEventDestroy(Event *event) {
  leaveCapture(event);
  return state<Handles<Event>>().destroy(event);
}

Code perform(const char *call, const EventRecord &record) {
  if (!isValid(record.event))
    return refuse(call, InvalidHandle, "the event is not a live one");
  record.event->recorded = std::chrono::steady_clock::now();
  return finish(Success);
}

HIP_CALL Code hipEventRecordWithFlags(Event *event, Stream *stream,
                                      unsigned flags) {
  if (!isValid(event) || !isValid(stream))
    return finish(InvalidHandle);
  if (flags > external)
    return finish(InvalidValue);
  leaveCapture(event);
  if (!flags && recordInCapture(event, stream))
    return finish(Success);
  return submit(__func__, stream, EventRecord{event});
}

HIP_CALL Code hipEventRecord(Event *event, Stream *stream) {
  return hipEventRecordWithFlags(event, stream, 0);
}
HIP_PER_THREAD(hipEventRecord)

static Code await(const char *call, Event *event) {
  if (!isValid(event))
    return finish(InvalidHandle);
  Code code = refuseIfCaptured(call, event);
  return code ? code : pendingFault();
}

HIP_CALL Code hipEventSynchronize(Event *event) {
  return await(__func__, event);
}

HIP_CALL Code hipEventQuery(Event *event) { return await(__func__, event); }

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
