// Stream capture. Each stream that takes part has a tail: the nodes that its
// next node will wait for. An event that is recorded keeps a copy of the tail,
// and a stream that waits for the event adds that to its own, which also brings
// it into the capture. In the end, all tails must lead to the first stream's.

#include "Capture.h"

#include "Graph.h"
#include "PerThread.h"

#include "llvm/ADT/DenseSet.h"

#include <list>
#include <thread>

namespace kiln::hip {
namespace {

/// hipStreamCaptureMode.
enum Mode : unsigned { Global, ThreadLocal, Relaxed };
/// hipStreamCaptureStatus.
enum CaptureStatus : int { NotCaptured, Active, Invalidated };

using Tail = std::vector<Node *>;

struct Member {
  Tail tail;
  bool isBlocking = false;
};

struct Capture {
  Graph *graph;
  /// Null if the program brought the graph.
  std::shared_ptr<Graph> ownGraph;
  uint64_t id;
  Mode mode;
  const void *origin;
  std::thread::id thread = std::this_thread::get_id();
  CaptureStatus status = Active;
  /// By `keyOf`.
  std::map<const void *, Member> streams;
  std::map<const Event *, Tail> events;
  /// Nodes that the program took out of a tail, which need not be joined.
  Tail dropped;
};

} // namespace

static thread_local Mode threadMode = Global;

static std::list<Capture> &captures() { return state<std::list<Capture>>(); }

/// All threads name their own stream by one handle.
static const void *keyOf(const Stream *stream) {
  return stream == perThreadStream() ? static_cast<const void *>(&threadMode)
                                     : stream;
}

static Capture *findCapture(llvm::function_ref<bool(const Capture &)> test) {
  auto found = llvm::find_if(captures(), test);
  return found == captures().end() ? nullptr : &*found;
}

static Capture *captureOf(const Stream *stream) {
  return findCapture([&](const Capture &capture) {
    return capture.streams.contains(keyOf(stream));
  });
}

static Capture *captureOf(const Event *event) {
  return findCapture(
      [&](const Capture &capture) { return capture.events.contains(event); });
}

static Tail &tailOf(Capture &capture, const Stream *stream) {
  return capture.streams[keyOf(stream)].tail;
}

static void extend(Tail &tail, llvm::ArrayRef<Node *> nodes) {
  for (Node *node : nodes)
    if (!llvm::is_contained(tail, node))
      tail.push_back(node);
}

static void discard(const Capture &capture) {
  captures().remove_if(
      [&](const Capture &other) { return &other == &capture; });
}

bool isCaptured(const Stream *stream) {
  auto lock = lockGraphs();
  return captureOf(stream);
}

bool isCapturedInto(const Graph *graph) {
  auto lock = lockGraphs();
  return findCapture(
      [&](const Capture &capture) { return capture.graph == graph; });
}

std::optional<Code> addToCapture(const Stream *stream, Work &work) {
  auto lock = lockGraphs();
  Capture *capture = captureOf(stream);
  if (!capture)
    return std::nullopt;
  if (capture->status == Invalidated)
    return finish(StreamCaptureInvalidated);
  Tail &tail = tailOf(*capture, stream);
  tail = {capture->graph->add(std::move(work), tail)};
  return finish(Success);
}

bool recordInCapture(const Event *event, const Stream *stream) {
  auto lock = lockGraphs();
  Capture *capture = captureOf(stream);
  if (capture)
    capture->events[event] = tailOf(*capture, stream);
  return capture;
}

Code waitInCapture(const char *call, const Stream *stream, const Event *event) {
  auto lock = lockGraphs();
  Capture *capture = captureOf(event);
  if (!capture)
    return finish(Success);
  if (isLegacy(stream))
    return refuse(call, InvalidHandle, "the legacy stream cannot be captured");
  if (Capture *other = captureOf(stream); other && other != capture) {
    other->status = capture->status = Invalidated;
    return refuse(call, StreamCaptureMerge,
                  "the stream and the event belong to different captures");
  }
  Member &member = capture->streams[keyOf(stream)];
  member.isBlocking = isBlocking(stream);
  extend(member.tail, capture->events[event]);
  return finish(Success);
}

void leaveCapture(const Stream *stream) {
  auto lock = lockGraphs();
  Capture *capture = captureOf(stream);
  if (capture && capture->origin == keyOf(stream))
    discard(*capture);
  else if (capture)
    capture->streams.erase(keyOf(stream));
}

void leaveCapture(const Event *event) {
  auto lock = lockGraphs();
  if (Capture *capture = captureOf(event))
    capture->events.erase(event);
}

/// Refuses the call if any capture is `inTheWay`.
static Code spoil(const char *call, Code code, const char *reason,
                  llvm::function_ref<bool(const Capture &)> inTheWay) {
  auto lock = lockGraphs();
  if (!findCapture(inTheWay))
    return Success;
  for (Capture &capture : captures())
    if (inTheWay(capture))
      capture.status = Invalidated;
  return refuse(call, code, "this call is not allowed while {0}", reason);
}

Code refuseDuringAnyCapture(const char *call, Code code) {
  return spoil(call, code, "a stream is being captured",
               [](const Capture &) { return true; });
}

Code refuseIfUnsafeForCapture(const char *call) {
  return spoil(call, StreamCaptureUnsupported,
               "a stream is being captured, except in "
               "hipStreamCaptureModeRelaxed",
               [](const Capture &capture) {
                 if (threadMode == Relaxed || capture.mode == Relaxed)
                   return false;
                 return capture.thread == std::this_thread::get_id() ||
                        (threadMode == Global && capture.mode == Global);
               });
}

Code refuseIfCaptured(const char *call, const Stream *stream) {
  return spoil(call, StreamCaptureUnsupported, "its stream is being captured",
               [&](const Capture &capture) {
                 return capture.streams.contains(keyOf(stream));
               });
}

Code refuseIfCaptured(const char *call, const Event *event) {
  return spoil(
      call, CapturedEvent, "the stream of its event is being captured",
      [&](const Capture &capture) { return capture.events.contains(event); });
}

/// Without a `graph`, the capture makes one.
static Code begin(const char *call, const Stream *stream, unsigned mode,
                  Graph *graph, llvm::ArrayRef<Node *> dependencies) {
  static uint64_t count = 0;
  auto lock = lockGraphs();
  if (!isValid(stream))
    return finish(InvalidHandle);
  if (isLegacy(stream))
    return refuse(call, StreamCaptureUnsupported,
                  "the legacy stream cannot be captured");
  if (mode > Relaxed)
    return finish(InvalidValue);
  if (captureOf(stream))
    return refuse(call, IllegalState, "the stream is being captured already");
  auto own = graph ? nullptr : std::make_shared<Graph>();
  Capture &capture = captures().emplace_back(Capture{
      graph ? graph : own.get(), own, ++count, Mode(mode), keyOf(stream)});
  Member &member = capture.streams[keyOf(stream)];
  member.isBlocking = isBlocking(stream);
  extend(member.tail, dependencies);
  return finish(Success);
}

HIP_CALL Code hipStreamBeginCapture(Stream *stream, unsigned mode) {
  return begin(__func__, stream, mode, nullptr, {});
}
HIP_PER_THREAD(hipStreamBeginCapture)

HIP_CALL Code hipStreamBeginCaptureToGraph(Stream *stream, Graph *graph,
                                           Node **dependencies,
                                           const void *edgeData, size_t count,
                                           unsigned mode) {
  auto lock = lockGraphs();
  if (edgeData)
    return refuse(__func__, NotSupported, "edges cannot have data");
  if (!Graph::exists(graph) || !dependencies != !count ||
      !graph->holds({dependencies, count}))
    return finish(InvalidValue);
  return begin(__func__, stream, mode, graph, {dependencies, count});
}

static bool isJoined(const Capture &capture) {
  Tail pending = capture.streams.at(capture.origin).tail;
  llvm::append_range(pending, capture.dropped);
  llvm::DenseSet<const Node *> reached;
  while (!pending.empty()) {
    const Node *node = pending.back();
    pending.pop_back();
    if (reached.insert(node).second)
      llvm::append_range(pending, node->dependencies);
  }
  for (const auto &[key, member] : capture.streams)
    for (const Node *node : member.tail)
      if (!reached.contains(node))
        return false;
  return true;
}

HIP_CALL Code hipStreamEndCapture(Stream *stream, Graph **graph) {
  auto lock = lockGraphs();
  if (Code code = answer(graph, nullptr))
    return code;
  if (!isValid(stream))
    return finish(InvalidHandle);
  Capture *capture = captureOf(stream);
  if (!capture)
    return refuse(__func__, IllegalState, "the stream is not being captured");
  if (capture->origin != keyOf(stream))
    return refuse(__func__, StreamCaptureUnmatched,
                  "the capture began in another stream");
  if (capture->mode != Relaxed && capture->thread != std::this_thread::get_id())
    return refuse(__func__, StreamCaptureWrongThread,
                  "the capture began in another thread");
  Code code = Success;
  if (capture->status == Invalidated)
    code = StreamCaptureInvalidated;
  else if (!isJoined(*capture))
    code = refuse(__func__, StreamCaptureUnjoined,
                  "this stream has not waited for the work of another one that "
                  "took part in the capture");
  else
    *graph = capture->ownGraph ? handOver(capture->ownGraph) : capture->graph;
  discard(*capture);
  return finish(code);
}
HIP_PER_THREAD(hipStreamEndCapture)

static bool hasBlockingStream(const Capture &capture) {
  return llvm::any_of(capture.streams, [](const auto &entry) {
    return entry.second.isBlocking;
  });
}

// NOLINTNEXTLINE(readability-identifier-naming)
HIP_CALL Code hipStreamGetCaptureInfo_v2(Stream *stream, int *status,
                                         uint64_t *id, Graph **graph,
                                         Node ***dependencies, size_t *count) {
  auto lock = lockGraphs();
  if (!isValid(stream))
    return finish(InvalidHandle);
  if (isLegacy(stream) && findCapture(hasBlockingStream))
    return finish(StreamCaptureImplicit);
  Capture *capture = captureOf(stream);
  if (!capture || capture->status == Invalidated)
    return answer(status, capture ? Invalidated : NotCaptured);
  if (id)
    *id = capture->id;
  if (graph)
    *graph = capture->graph;
  if (dependencies)
    *dependencies = tailOf(*capture, stream).data();
  if (count)
    *count = tailOf(*capture, stream).size();
  return answer(status, Active);
}
HIP_PER_THREAD(hipStreamGetCaptureInfo_v2)

HIP_CALL Code hipStreamGetCaptureInfo(Stream *stream, int *status,
                                      uint64_t *id) {
  return hipStreamGetCaptureInfo_v2(stream, status, id, nullptr, nullptr,
                                    nullptr);
}
HIP_PER_THREAD(hipStreamGetCaptureInfo)

HIP_CALL Code hipStreamIsCapturing(Stream *stream, int *status) {
  return hipStreamGetCaptureInfo(stream, status, nullptr);
}
HIP_PER_THREAD(hipStreamIsCapturing)

HIP_CALL Code hipStreamUpdateCaptureDependencies(Stream *stream, Node **nodes,
                                                 size_t count, unsigned flags) {
  constexpr unsigned replace = 1;
  auto lock = lockGraphs();
  Capture *capture = captureOf(stream);
  if (!capture)
    return finish(isValid(stream) ? IllegalState : InvalidHandle);
  if (flags > replace || (count && !nodes) ||
      !capture->graph->holds({nodes, count}))
    return finish(InvalidValue);
  // The program may pass the very list that hipStreamGetCaptureInfo_v2 gave it.
  Tail given(nodes, nodes + count);
  Tail &tail = tailOf(*capture, stream);
  if (flags == replace)
    llvm::append_range(capture->dropped, std::exchange(tail, {}));
  extend(tail, given);
  return finish(Success);
}

HIP_CALL Code hipThreadExchangeStreamCaptureMode(unsigned *mode) {
  if (!mode || *mode > Relaxed)
    return finish(InvalidValue);
  return answer(mode, std::exchange(threadMode, Mode(*mode)));
}

} // namespace kiln::hip
