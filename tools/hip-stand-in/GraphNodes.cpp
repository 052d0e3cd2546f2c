// Adding a node of each kind, and reading and changing its work.

#include "Graph.h"

namespace kiln::hip {
namespace {

/// hipGraphNodeType. HIP 5.2 counts from 1.
enum NodeType : int {
  KernelNode,
  CopyNode,
  FillNode,
  HostNode,
  GraphNode,
  EmptyNode,
  EventWaitNode,
  EventRecordNode,
  AllocationNode = 10,
  ReleaseNode,
};

/// hipGraphNodeParams.
struct NodeParameters {
  int type;
  std::array<int, 3> reserved;
  union {
    LaunchParameters launch;
    struct {
      std::array<int, 4> flags;
      CopyParameters parameters;
    } copy;
    FillParameters fill;
    HostCall host;
    Graph *graph;
    Event *event;
    AllocationParameters allocation;
    void *pointer;
  };
};

/// hipKernelNodeAttrID.
enum KernelAttribute : int { Cooperative = 2, Priority = 8 };

} // namespace

static Code addNode(const char *call, Node **node, Graph *graph,
                    llvm::ArrayRef<Node *> dependencies, Checked checked) {
  if (checked.code)
    return checked.code;
  auto lock = lockGraphs();
  if (!node || !Graph::exists(graph) ||
      (!dependencies.data() && !dependencies.empty()))
    return finish(InvalidValue);
  if (!graph->holds(dependencies))
    return refuse(call, InvalidValue, "a dependency is no node of this graph");
  if (std::set(dependencies.begin(), dependencies.end()).size() <
      dependencies.size())
    return refuse(call, InvalidValue, "a dependency is named twice");
  return answer(node, graph->add(std::move(checked.work), dependencies));
}

static Code setNode(const char *call, Node *node, Checked checked) {
  if (checked.code)
    return checked.code;
  auto lock = lockGraphs();
  if (!Node::exists(node))
    return finish(InvalidValue);
  if (node->work.index() != checked.work.index())
    return refuse(call, InvalidValue, "the node is of another type");
  replaceWork(*node, std::move(checked.work));
  return finish(Success);
}

/// Calls `use` with the node's work, if that is a `T`.
template <typename T>
static Code withWork(Node *node, llvm::function_ref<Code(T &)> use) {
  auto lock = lockGraphs();
  T *work = Node::exists(node) ? std::get_if<T>(&node->work) : nullptr;
  return work ? use(*work) : finish(InvalidValue);
}

template <typename T, typename Member>
static Code answerMember(Node *node, Member *output, Member T::*member) {
  return withWork<T>(node,
                     [&](T &work) { return answer(output, work.*member); });
}

static Checked fillNodeOf(const char *call, const FillParameters *parameters) {
  if (!parameters || !parameters->width || !parameters->height)
    return finish(InvalidValue);
  return fillOf(call, {*parameters});
}

/// HIP 6 has a struct of its own for the driver's calls.
static Checked driverFillOf(const char *call, const void *parameters,
                            const void *caller) {
  struct OldParameters {
    void *to;
    size_t pitch;
    unsigned value, elementSize;
    size_t width, height;
  };
  if (!parameters || !isLinkedTo(caller, 6))
    return fillNodeOf(call, static_cast<const FillParameters *>(parameters));
  auto old = *static_cast<const OldParameters *>(parameters);
  FillParameters current = {old.to,    old.elementSize, old.height,
                            old.pitch, old.value,       old.width};
  return fillNodeOf(call, &current);
}

static Checked hostCallOf(const HostCall *host) {
  return host && host->function ? Checked(*host) : finish(InvalidValue);
}

static Checked childOf(const Graph *graph) {
  auto lock = lockGraphs();
  return Graph::exists(graph) ? Checked(ChildGraph{graph->clone()})
                              : finish(InvalidValue);
}

template <typename T>
static Checked eventWorkOf(Event *event) {
  return isValid(event) ? Checked(T{event}) : finish(InvalidValue);
}

static Checked workOf(const char *call, NodeParameters *any) {
  if (!any)
    return finish(InvalidValue);
  switch (any->type) {
  case KernelNode:
    return launchOf(call, &any->launch);
  case CopyNode:
    return copyOf(call, &any->copy.parameters);
  case FillNode:
    return fillNodeOf(call, &any->fill);
  case HostNode:
    return hostCallOf(&any->host);
  case GraphNode:
    return childOf(any->graph);
  case EmptyNode:
    return Nothing();
  case EventWaitNode:
    return eventWorkOf<EventWait>(any->event);
  case EventRecordNode:
    return eventWorkOf<EventRecord>(any->event);
  case AllocationNode:
    return allocationOf(call, &any->allocation);
  case ReleaseNode:
    return releaseOf(call, any->pointer);
  default:
    return refuse(call, NotSupported,
                  "nodes of type {0} are not supported on the emulator",
                  any->type);
  }
}

// Each of these defines a call, from the `work` that its last parameters give.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define ADD_NODE(call, work, ...)                                              \
  HIP_CALL Code call(Node **node, Graph *graph, Node **dependencies,           \
                     size_t count __VA_OPT__(, ) __VA_ARGS__) {                \
    return addNode(__func__, node, graph, {dependencies, count}, work);        \
  }
#define SET_NODE(call, work, ...)                                              \
  HIP_CALL Code call(Node *node, __VA_ARGS__) {                                \
    return setNode(__func__, node, work);                                      \
  }
#define SET_IN_EXECUTABLE(call, work, ...)                                     \
  HIP_CALL Code call(Executable *executable, Node *node, __VA_ARGS__) {        \
    return setInExecutable(__func__, executable, node, work);                  \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define NODE_CALLS(add, set, setInExecutable, ...)                             \
  ADD_NODE(add, __VA_ARGS__)                                                   \
  SET_NODE(set, __VA_ARGS__)                                                   \
  SET_IN_EXECUTABLE(setInExecutable, __VA_ARGS__)

NODE_CALLS(hipGraphAddNode, hipGraphNodeSetParams, hipGraphExecNodeSetParams,
           workOf(__func__, parameters), NodeParameters *parameters)

NODE_CALLS(hipGraphAddKernelNode, hipGraphKernelNodeSetParams,
           hipGraphExecKernelNodeSetParams, launchOf(__func__, parameters),
           const LaunchParameters *parameters)

NODE_CALLS(hipGraphAddMemcpyNode, hipGraphMemcpyNodeSetParams,
           hipGraphExecMemcpyNodeSetParams, copyOf(__func__, parameters),
           const CopyParameters *parameters)

NODE_CALLS(hipDrvGraphAddMemcpyNode, hipDrvGraphMemcpyNodeSetParams,
           hipDrvGraphExecMemcpyNodeSetParams,
           driverCopyOf(__func__, parameters, __builtin_return_address(0)),
           const void *parameters)

NODE_CALLS(hipGraphAddMemcpyNode1D, hipGraphMemcpyNodeSetParams1D,
           hipGraphExecMemcpyNodeSetParams1D,
           size ? copyOf(__func__, to, from, size, direction)
                : finish(InvalidValue),
           void *to, const void *from, size_t size, int direction)

NODE_CALLS(hipGraphAddMemcpyNodeToSymbol, hipGraphMemcpyNodeSetParamsToSymbol,
           hipGraphExecMemcpyNodeSetParamsToSymbol,
           copyToSymbol(__func__, symbol, from, size, offset, direction),
           const void *symbol, const void *from, size_t size, size_t offset,
           int direction)

NODE_CALLS(hipGraphAddMemcpyNodeFromSymbol,
           hipGraphMemcpyNodeSetParamsFromSymbol,
           hipGraphExecMemcpyNodeSetParamsFromSymbol,
           copyFromSymbol(__func__, to, symbol, size, offset, direction),
           void *to, const void *symbol, size_t size, size_t offset,
           int direction)

NODE_CALLS(hipGraphAddMemsetNode, hipGraphMemsetNodeSetParams,
           hipGraphExecMemsetNodeSetParams, fillNodeOf(__func__, parameters),
           const FillParameters *parameters)

ADD_NODE(hipDrvGraphAddMemsetNode,
         driverFillOf(__func__, parameters, __builtin_return_address(0)),
         const void *parameters)
SET_IN_EXECUTABLE(hipDrvGraphExecMemsetNodeSetParams,
                  driverFillOf(__func__, parameters,
                               __builtin_return_address(0)),
                  const void *parameters)

NODE_CALLS(hipGraphAddHostNode, hipGraphHostNodeSetParams,
           hipGraphExecHostNodeSetParams, hostCallOf(host),
           const HostCall *host)

NODE_CALLS(hipGraphAddEventWaitNode, hipGraphEventWaitNodeSetEvent,
           hipGraphExecEventWaitNodeSetEvent, eventWorkOf<EventWait>(event),
           Event *event)

NODE_CALLS(hipGraphAddEventRecordNode, hipGraphEventRecordNodeSetEvent,
           hipGraphExecEventRecordNodeSetEvent, eventWorkOf<EventRecord>(event),
           Event *event)

ADD_NODE(hipGraphAddChildGraphNode, childOf(child), const Graph *child)
SET_IN_EXECUTABLE(hipGraphExecChildGraphNodeSetParams, childOf(child),
                  const Graph *child)
ADD_NODE(hipGraphAddEmptyNode, Nothing())
ADD_NODE(hipGraphAddMemAllocNode, allocationOf(__func__, parameters),
         AllocationParameters *parameters)
ADD_NODE(hipGraphAddMemFreeNode, releaseOf(__func__, pointer), void *pointer)
HIP_ALIAS(hipDrvGraphAddMemFreeNode, hipGraphAddMemFreeNode);

HIP_CALL Code hipGraphNodeGetType(Node *node, int *type) {
  auto lock = lockGraphs();
  if (!Node::exists(node))
    return finish(InvalidValue);
  int index = int(node->work.index());
  if (index > EventRecordNode)
    return answer(type, index - EventRecordNode - 1 + AllocationNode);
  return answer(type, index + isLinkedTo(__builtin_return_address(0), 5));
}

HIP_CALL Code hipGraphKernelNodeGetParams(Node *node,
                                          LaunchParameters *parameters) {
  return withWork<Launch>(node, [&](Launch &launch) {
    KernelRef kernel = launch.kernel.lock();
    if (!kernel)
      return finish(InvalidHandle);
    node->argumentPointers.clear();
    for (const Parameter &parameter : kernel->parameters)
      node->argumentPointers.push_back(&launch.arguments[parameter.offset]);
    const Extent &grid = launch.shape.grid, &block = launch.shape.block;
    return answer(parameters, {.block = {block[0], block[1], block[2]},
                               .function = launch.function,
                               .grid = {grid[0], grid[1], grid[2]},
                               .arguments = node->argumentPointers.data(),
                               .sharedBytes = launch.shape.dynamicSharedBytes});
  });
}

HIP_CALL Code hipGraphMemcpyNodeGetParams(Node *node,
                                          CopyParameters *parameters) {
  return answerMember(node, parameters, &Copy::parameters);
}

HIP_CALL Code hipGraphMemsetNodeGetParams(Node *node,
                                          FillParameters *parameters) {
  return answerMember(node, parameters, &Fill::parameters);
}

HIP_CALL Code hipGraphHostNodeGetParams(Node *node, HostCall *parameters) {
  return withWork<HostCall>(
      node, [&](HostCall &host) { return answer(parameters, host); });
}

HIP_CALL Code hipGraphChildGraphNodeGetGraph(Node *node, Graph **graph) {
  return withWork<ChildGraph>(node, [&](ChildGraph &child) {
    return answer(graph, child.graph.get());
  });
}

HIP_CALL Code hipGraphEventWaitNodeGetEvent(Node *node, Event **event) {
  return answerMember(node, event, &EventWait::event);
}

HIP_CALL Code hipGraphEventRecordNodeGetEvent(Node *node, Event **event) {
  return answerMember(node, event, &EventRecord::event);
}

HIP_CALL Code hipGraphMemAllocNodeGetParams(Node *node,
                                            AllocationParameters *parameters) {
  return answerMember(node, parameters, &Allocation::parameters);
}

HIP_CALL Code hipGraphMemFreeNodeGetParams(Node *node, void **pointer) {
  return answerMember(node, pointer, &Release::pointer);
}

static Code checkAttribute(const char *call, int attribute, const int *value) {
  if (attribute != Cooperative && attribute != Priority)
    return refuse(call, InvalidValue,
                  "the attribute {0} is not supported on the emulator",
                  attribute);
  return value ? Success : finish(InvalidValue);
}

HIP_CALL Code hipGraphKernelNodeGetAttribute(Node *node, int attribute,
                                             int *value) {
  if (Code code = checkAttribute(__func__, attribute, value))
    return code;
  return withWork<Launch>(node, [&](Launch &launch) {
    return answer(value, attribute == Priority ? launch.priority
                                               : launch.shape.cooperative);
  });
}

HIP_CALL Code hipGraphKernelNodeSetAttribute(Node *node, int attribute,
                                             const int *value) {
  const char *call = __func__;
  if (Code code = checkAttribute(call, attribute, value))
    return code;
  return withWork<Launch>(node, [&](Launch &launch) {
    if (attribute == Priority)
      launch.priority = *value;
    else if (Code code = *value ? checkCooperative(call, launch) : Success)
      return code;
    else
      launch.shape.cooperative = *value;
    return finish(Success);
  });
}

HIP_CALL Code hipGraphKernelNodeCopyAttributes(Node *from, Node *to) {
  for (int attribute : {Cooperative, Priority}) {
    int value = 0;
    if (Code code = hipGraphKernelNodeGetAttribute(from, attribute, &value))
      return code;
    if (Code code = hipGraphKernelNodeSetAttribute(to, attribute, &value))
      return code;
  }
  return Success;
}

} // namespace kiln::hip
