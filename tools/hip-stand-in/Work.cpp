#include "Work.h"

#include "Capture.h"

namespace kiln::hip {

Code performAny(const char *call, const Work &work) {
  return std::visit(
      llvm::makeVisitor(
          [](const HostCall &host) {
            host.function(host.data);
            return finish(Success);
          },
          [](const ChildGraph &) -> Code {
            llvm_unreachable("a launch of a graph lists its children's nodes");
          },
          [](const Nothing &) { return finish(Success); },
          // All that came before the event has been done.
          [](const EventWait &) { return finish(Success); },
          [&](const auto &other) { return perform(call, other); }),
      work);
}

Code submit(const char *call, Stream *stream, Checked checked) {
  if (checked.code)
    return checked.code;
  if (!isValid(stream))
    return finish(InvalidHandle);
  if (std::optional<Code> code = addToCapture(stream, checked.work))
    return *code;
  return performAny(call, checked.work);
}

Code submitAndWait(const char *call, const Checked &checked) {
  if (Code code = refuseDuringAnyCapture(call, StreamCaptureImplicit))
    return code;
  return checked.code ? checked.code : performAny(call, checked.work);
}

} // namespace kiln::hip
