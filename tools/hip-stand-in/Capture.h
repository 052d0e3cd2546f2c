// What the rest of the stand-in needs to know of stream capture. Each function
// that refuses a call says why, spoils the captures that stood in its way, and
// returns HIP's code for it. Otherwise it returns `Success`.
#pragma once

#include "Work.h"

namespace kiln::hip {

bool isCaptured(const Stream *stream);
bool isCapturedInto(const Graph *graph);
/// Nothing unless the stream is being captured; then `work` is taken.
std::optional<Code> addToCapture(const Stream *stream, Work &work);
/// False unless the stream is being captured.
bool recordInCapture(const Event *event, const Stream *stream);
/// If `event` was recorded in a capture, `stream` takes part in that too.
Code waitInCapture(const char *call, const Stream *stream, const Event *event);
void leaveCapture(const Stream *stream);
void leaveCapture(const Event *event);

/// For calls that wait for the whole device.
Code refuseDuringAnyCapture(const char *call, Code code);
/// For calls that a graph would not repeat, such as hipMalloc. The modes of the
/// captures and of this thread decide.
Code refuseIfUnsafeForCapture(const char *call);
/// For calls that wait for work that has only been noted.
Code refuseIfCaptured(const char *call, const Stream *stream);
Code refuseIfCaptured(const char *call, const Event *event);

} // namespace kiln::hip
