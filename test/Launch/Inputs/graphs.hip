// Graphs and stream capture, as HIP's header declares them. The first argument
// picks a part.

#include "expect.h"

#include <hip/hip_runtime.h>

#include <map>
#include <string>
#include <thread>
#include <vector>

using Nodes = std::vector<hipGraphNode_t>;

__device__ int stored;

/// The digits of the result tell in which order the kernels ran.
__global__ void append(int *number, int digit) {
  *number = *number * 10 + digit;
}

static int *newNumber() {
  int *number;
  OK(hipMallocManaged(&number, sizeof *number));
  *number = 0;
  return number;
}

static hipStream_t newStream() {
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  return stream;
}

static hipEvent_t newEvent() {
  hipEvent_t event;
  OK(hipEventCreate(&event));
  return event;
}

static hipGraph_t newGraph() {
  hipGraph_t graph;
  OK(hipGraphCreate(&graph, 0));
  return graph;
}

static hipGraphNode_t addDigit(hipGraph_t graph, int *number, int digit,
                               Nodes after = {}) {
  void *arguments[] = {&number, &digit};
  hipKernelNodeParams launch = {1, nullptr, (void *)append, 1, arguments, 0};
  hipGraphNode_t node;
  OK(hipGraphAddKernelNode(&node, graph, after.data(), after.size(), &launch));
  return node;
}

static hipGraphExec_t instantiate(hipGraph_t graph) {
  hipGraphExec_t executable;
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  return executable;
}

static int resultOf(hipGraphExec_t executable, int *number) {
  *number = 0;
  OK(hipGraphLaunch(executable, nullptr));
  OK(hipStreamSynchronize(nullptr));
  return *number;
}

static size_t edgeCount(hipGraph_t graph) {
  size_t count;
  OK(hipGraphGetEdges(graph, nullptr, nullptr, &count));
  return count;
}

static void edges() {
  int *number = newNumber();
  hipGraph_t graph = newGraph(), copy;
  hipGraphNode_t one = addDigit(graph, number, 1),
                 two = addDigit(graph, number, 2),
                 three = addDigit(graph, number, 3, {two}), found, list[4];
  OK(hipGraphAddDependencies(graph, &three, &one, 1));
  FAILS(InvalidValue, hipGraphAddDependencies(graph, &three, &one, 1));
  hipGraphExec_t first = instantiate(graph), never;
  CHECK(*number == 0 && resultOf(first, number) == 231);

  size_t count = 4;
  OK(hipGraphGetNodes(graph, list, &count));
  CHECK(count == 3 && Nodes(list, list + 4) == Nodes{two, three, one, nullptr});
  OK(hipGraphGetRootNodes(graph, list, &count));
  CHECK(count == 1 && list[0] == two);
  OK(hipGraphNodeGetDependencies(one, list, &count));
  CHECK(count == 1 && list[0] == three);
  OK(hipGraphNodeGetDependentNodes(three, list, &count));
  CHECK(count == 1 && list[0] == one);
  hipGraphNodeType type;
  OK(hipGraphNodeGetType(one, &type));
  CHECK(type == hipGraphNodeTypeKernel);

  OK(hipGraphClone(&copy, graph));
  OK(hipGraphNodeFindInClone(&found, two, copy));
  FAILS(InvalidValue, hipGraphAddEmptyNode(list, graph, &found, 1));
  OK(hipGraphDestroyNode(found));
  FAILS(InvalidValue, hipGraphNodeGetType(found, &type));
  CHECK(resultOf(instantiate(copy), number) == 31 && edgeCount(copy) == 1);

  OK(hipGraphAddDependencies(graph, &one, &two, 1));
  FAILS(InvalidValue, hipGraphInstantiate(&never, graph, nullptr, nullptr, 0));
  OK(hipGraphRemoveDependencies(graph, &three, &one, 1));
  CHECK(resultOf(instantiate(graph), number) == 123);
  OK(hipGraphDestroy(graph));
  CHECK(resultOf(first, number) == 231);
  OK(hipGraphExecDestroy(first));
  FAILS(InvalidValue, hipGraphLaunch(first, nullptr));
}

static void kinds() {
  int *number = newNumber(), *device, back = 0;
  OK(hipMalloc(&device, 4));
  hipGraph_t graph = newGraph(), inner = newGraph();
  hipGraphNode_t fill, child, toSymbol, fromSymbol, copy, host, record, wait;
  hipMemsetParams seven = {device, 4, 1, 0, 7, 1};
  OK(hipGraphAddMemsetNode(&fill, graph, nullptr, 0, &seven));
  addDigit(inner, device, 8);
  OK(hipGraphAddChildGraphNode(&child, graph, &fill, 1, inner));
  addDigit(inner, device, 9);
  OK(hipGraphAddMemcpyNodeToSymbol(&toSymbol, graph, &child, 1, &stored, device,
                                   4, 0, hipMemcpyDeviceToDevice));
  OK(hipGraphAddMemcpyNodeFromSymbol(&fromSymbol, graph, &toSymbol, 1, &back,
                                     &stored, 4, 0, hipMemcpyDeviceToHost));
  hipHostNodeParams twice = {[](void *value) { *(int *)value *= 2; }, &back};
  OK(hipGraphAddHostNode(&host, graph, &fromSymbol, 1, &twice));
  OK(hipGraphAddMemcpyNode1D(&copy, graph, &host, 1, number, &back, 4,
                             hipMemcpyHostToDevice));
  hipEvent_t start = newEvent(), stop = newEvent();
  OK(hipGraphAddEventWaitNode(&wait, graph, &copy, 1, start));
  OK(hipGraphAddEventRecordNode(&record, graph, &wait, 1, stop));
  hipGraphExec_t executable = instantiate(graph);
  float time = 0;
  OK(hipEventRecord(start));
  FAILS(InvalidHandle, hipEventElapsedTime(&time, start, stop));
  CHECK(resultOf(executable, number) == 2 * 78);
  OK(hipEventElapsedTime(&time, start, stop));
  CHECK(time > 0);

  seven.value = 5;
  OK(hipGraphExecMemsetNodeSetParams(executable, fill, &seven));
  CHECK(resultOf(executable, number) == 2 * 58);
  OK(hipGraphMemsetNodeGetParams(fill, &seven));
  CHECK(seven.value == 7);
  FAILS(InvalidValue, hipGraphMemsetNodeSetParams(host, &seven));
  FAILS(InvalidValue,
        hipGraphExecChildGraphNodeSetParams(executable, child, inner));
  OK(hipGraphChildGraphNodeGetGraph(child, &inner));
  addDigit(inner, device, 1);
  CHECK(resultOf(instantiate(graph), number) == 2 * 781);

  seven.width = 2;
  FAILS(InvalidValue, hipGraphAddMemsetNode(&fill, graph, nullptr, 0, &seven));
  OK(hipFree(device));
  FAILS(InvalidValue, hipGraphLaunch(executable, nullptr));
}

static void boxes() {
  hipPitchedPtr box;
  OK(hipMalloc3D(&box, {3, 2, 2}));
  OK(hipMemset3D(box, '.', {3, 2, 2}));
  char letters[] = "abcd", text[13] = {};
  hipMemcpy3DParms in = {}, out = {};
  in.srcPtr = {letters, 2, 2, 1}, in.dstPtr = box, in.dstPos = {1, 1, 0};
  in.extent = {2, 1, 2}, in.kind = hipMemcpyHostToDevice;
  hipGraph_t graph = newGraph();
  hipGraphNode_t node;
  OK(hipGraphAddMemcpyNode(&node, graph, nullptr, 0, &in));
  letters[0] = 'A';
  OK(hipGraphLaunch(instantiate(graph), nullptr));
  out.srcPtr = box, out.dstPtr = {text, 3, 3, 2};
  out.extent = {3, 2, 2}, out.kind = hipMemcpyDeviceToHost;
  OK(hipMemcpy3D(&out));
  CHECK(std::string(text) == "....Ab....cd");
  in.dstPos.z = 1;
  FAILS(InvalidValue, hipGraphMemcpyNodeSetParams(node, &in));
}

static hipGraph_t captureDigits(int *number, std::vector<int> digits) {
  hipStream_t stream = newStream();
  hipGraph_t graph;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (int digit : digits)
    append<<<1, 1, 0, stream>>>(number, digit);
  OK(hipStreamEndCapture(stream, &graph));
  return graph;
}

static void updates() {
  int *number = newNumber();
  hipGraph_t graph = captureDigits(number, {1, 2}), other = newGraph();
  hipGraphExec_t executable = instantiate(graph);
  hipGraphNode_t node, culprit;
  size_t count = 1;
  hipKernelNodeParams launch;
  OK(hipGraphGetRootNodes(graph, &node, &count));
  OK(hipGraphKernelNodeGetParams(node, &launch));
  CHECK(launch.func == append && *(int *)launch.kernelParams[1] == 1);
  int seven = 7;
  void *arguments[] = {&number, &seven};
  launch.kernelParams = arguments;
  OK(hipGraphKernelNodeSetParams(node, &launch));
  CHECK(resultOf(executable, number) == 12);
  CHECK(resultOf(instantiate(graph), number) == 72);

  hipGraphExecUpdateResult result;
  auto update = [&](hipGraph_t with) {
    return hipGraphExecUpdate(executable, with, &culprit, &result);
  };
  OK(update(captureDigits(number, {3, 4})));
  CHECK(resultOf(executable, number) == 34);
  OK(hipGraphExecKernelNodeSetParams(executable, node, &launch));
  FAILS(GraphExecUpdateFailure, update(captureDigits(number, {5})));
  CHECK(result == hipGraphExecUpdateErrorTopologyChanged);
  hipGraphNode_t first = addDigit(other, number, 5);
  OK(hipGraphAddEmptyNode(&node, other, &first, 1));
  FAILS(GraphExecUpdateFailure, update(other));
  CHECK(result == hipGraphExecUpdateErrorNodeTypeChanged && culprit == node);
  CHECK(resultOf(executable, number) == 74);
}

static void forkAndJoin() {
  int *left = newNumber(), *right = newNumber(), back = 0;
  hipStream_t first = newStream(), second = newStream();
  hipEvent_t forked = newEvent(), joined = newEvent();
  hipStreamCaptureStatus status;
  unsigned long long ids[2];
  OK(hipStreamBeginCapture(first, hipStreamCaptureModeGlobal));
  OK(hipMemsetD32Async(right, 4, 1, first));
  OK(hipEventRecord(forked, first));
  OK(hipStreamWaitEvent(second, forked, 0));
  append<<<1, 1, 0, first>>>(left, 1);
  append<<<1, 1, 0, second>>>(right, 2);
  OK(hipEventRecord(joined, second));
  OK(hipStreamWaitEvent(first, joined, 0));
  OK(hipMemcpyAsync(&back, right, 4, hipMemcpyDeviceToHost, first));
  OK(hipStreamGetCaptureInfo(first, &status, &ids[0]));
  OK(hipStreamGetCaptureInfo(second, &status, &ids[1]));
  CHECK(status == hipStreamCaptureStatusActive && ids[0] == ids[1]);
  hipGraph_t graph;
  FAILS(StreamCaptureUnmatched, hipStreamEndCapture(second, &graph));
  OK(hipStreamEndCapture(first, &graph));
  OK(hipStreamIsCapturing(second, &status));
  CHECK(status == hipStreamCaptureStatusNone && !*left && !*right && !back);
  CHECK(edgeCount(graph) == 4);
  CHECK(resultOf(instantiate(graph), left) == 1 && back == 42);

  OK(hipStreamBeginCapture(first, hipStreamCaptureModeGlobal));
  OK(hipEventRecord(forked, first));
  OK(hipStreamWaitEvent(second, forked, 0));
  append<<<1, 1, 0, second>>>(right, 2);
  FAILS(StreamCaptureUnjoined, hipStreamEndCapture(first, &graph));
  CHECK(!graph);
}

/// What `call` returns during a capture, which it must spoil if it fails.
template <typename Call>
static hipError_t during(hipStreamCaptureMode mode, Call call) {
  hipStream_t stream = newStream();
  hipGraph_t graph;
  OK(hipStreamBeginCapture(stream, mode));
  hipError_t code = call(stream);
  hipError_t later = code ? hipErrorStreamCaptureInvalidated : hipSuccess;
  CHECK(hipMemcpyAsync(&graph, &graph, 1, hipMemcpyDefault, stream) == later);
  CHECK(hipStreamEndCapture(stream, &graph) == later);
  OK(hipStreamSynchronize(stream));
  return code;
}

static void illegalCalls() {
  constexpr auto global = hipStreamCaptureModeGlobal,
                 local = hipStreamCaptureModeThreadLocal,
                 relaxed = hipStreamCaptureModeRelaxed;
  int *number = newNumber();
  hipEvent_t event = newEvent();
  auto allocate = [&](hipStream_t) { return hipMalloc(&number, 4); };
  auto elsewhere = [](auto call) {
    return [call](hipStream_t stream) {
      hipError_t code;
      std::thread([&] { code = call(stream); }).join();
      return code;
    };
  };
  FAILS(StreamCaptureUnsupported, during(global, allocate));
  FAILS(StreamCaptureUnsupported, during(local, allocate));
  FAILS(StreamCaptureUnsupported, during(global, elsewhere(allocate)));
  OK(during(local, elsewhere(allocate)));
  OK(during(relaxed, allocate));
  FAILS(StreamCaptureUnsupported, during(relaxed, hipStreamSynchronize));
  FAILS(StreamCaptureUnsupported,
        during(relaxed, [](hipStream_t) { return hipDeviceSynchronize(); }));
  FAILS(StreamCaptureImplicit,
        during(relaxed, [&](hipStream_t) { return hipMemset(number, 0, 4); }));
  FAILS(CapturedEvent, during(relaxed, [&](hipStream_t stream) {
          OK(hipEventRecord(event, stream));
          return hipEventQuery(event);
        }));
  FAILS(StreamCaptureMerge, during(relaxed, [&](hipStream_t outer) {
          OK(hipEventRecord(event, outer));
          return during(relaxed, [&](hipStream_t inner) {
            return hipStreamWaitEvent(inner, event, 0);
          });
        }));
  hipStreamCaptureMode mode = relaxed;
  OK(hipThreadExchangeStreamCaptureMode(&mode));
  CHECK(mode == global);
  OK(during(global, allocate));

  hipStream_t stream = newStream();
  hipGraph_t graph;
  hipStreamCaptureStatus status;
  auto end = [&](hipStream_t it) { return hipStreamEndCapture(it, &graph); };
  FAILS(StreamCaptureUnsupported, hipStreamBeginCapture(nullptr, global));
  FAILS(IllegalState, end(stream));
  OK(hipStreamBeginCapture(stream, global));
  FAILS(IllegalState, hipStreamBeginCapture(stream, global));
  FAILS(StreamCaptureImplicit, hipStreamIsCapturing(nullptr, &status));
  FAILS(StreamCaptureWrongThread, elsewhere(end)(stream));
  OK(hipStreamDestroy(stream));
  OK(hipDeviceSynchronize());
}

static void memory() {
  int *number = newNumber(), *scratch;
  hipStream_t stream = newStream();
  hipGraph_t graph, copy;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  OK(hipMallocAsync((void **)&scratch, 4, stream));
  OK(hipMemsetD32Async(scratch, 6, 1, stream));
  append<<<1, 1, 0, stream>>>(scratch, 7);
  OK(hipMemcpyAsync(number, scratch, 4, hipMemcpyDeviceToDevice, stream));
  FAILS(InvalidValue, hipFreeAsync(number, stream));
  OK(hipFreeAsync(scratch, stream));
  OK(hipStreamEndCapture(stream, &graph));
  hipGraphExec_t executable = instantiate(graph);
  CHECK(resultOf(executable, number) == 67);
  CHECK(resultOf(executable, number) == 67);
  FAILS(NotSupported, hipGraphClone(&copy, graph));
  append<<<1, 1>>>(scratch, 1);
  FAILS(LaunchFailure, hipDeviceSynchronize());
}

int main(int, char **argv) {
  std::map<std::string, void (*)()> parts = {
      {"edges", edges},     {"kinds", kinds},      {"boxes", boxes},
      {"updates", updates}, {"fork", forkAndJoin}, {"illegal", illegalCalls},
      {"memory", memory}};
  parts.at(argv[1])();
}
