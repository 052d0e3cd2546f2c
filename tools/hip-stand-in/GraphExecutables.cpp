// An executable graph is a private copy of a graph. A launch does the work of
// its nodes one after the other.

#include "Capture.h"
#include "Graph.h"
#include "Handles.h"
#include "PerThread.h"

namespace kiln::hip {

struct Executable {
  /// hipGraphInstantiateFlags.
  static constexpr uint64_t freesOnLaunch = 1, allFlags = 0xF;
  std::shared_ptr<Graph> graph;
  uint64_t flags = 0;
};

namespace {

/// hipGraphInstantiateParams.
struct InstantiateParameters {
  Node *culprit;
  uint64_t flags;
  int result;
};

/// Why one graph cannot take the place of another.
struct Difference {
  /// hipGraphExecUpdateResult.
  enum Kind : int { None, Topology = 2, NodeType, Parameters = 5 };
  Kind kind = None;
  Node *node = nullptr;
};

} // namespace

static bool isValid(const Executable *executable) {
  return state<Handles<Executable>>().has(executable);
}

static Code instantiate(const char *call, Executable **executable, Graph *graph,
                        uint64_t flags) {
  auto lock = lockGraphs();
  if (!executable || !Graph::exists(graph) || flags > Executable::allFlags)
    return finish(InvalidValue);
  if (!graph->inOrder())
    return refuse(call, InvalidValue, "the graph has a cycle");
  if (std::exchange(graph->wasInstantiated, true) && graph->hasMemoryNodes())
    return refuse(call, NotSupported,
                  "a graph that allocates or frees memory can be instantiated "
                  "only once");
  return state<Handles<Executable>>().create(executable,
                                             {graph->clone(), flags});
}

HIP_CALL Code hipGraphInstantiate(Executable **executable, Graph *graph) {
  return instantiate(__func__, executable, graph, 0);
}

HIP_CALL Code hipGraphInstantiateWithFlags(Executable **executable,
                                           Graph *graph, uint64_t flags) {
  return instantiate(__func__, executable, graph, flags);
}

HIP_CALL Code hipGraphInstantiateWithParams(Executable **executable,
                                            Graph *graph,
                                            InstantiateParameters *parameters) {
  if (!parameters)
    return finish(InvalidValue);
  Code code = instantiate(__func__, executable, graph, parameters->flags);
  parameters->culprit = nullptr;
  parameters->result = code != Success;
  return code;
}

HIP_CALL Code hipGraphExecDestroy(Executable *executable) {
  auto lock = lockGraphs();
  return isValid(executable) ? state<Handles<Executable>>().destroy(executable)
                             : finish(InvalidValue);
}

HIP_CALL Code hipGraphExecGetFlags(Executable *executable, uint64_t *flags) {
  return isValid(executable) ? answer(flags, executable->flags)
                             : finish(InvalidValue);
}

/// There is nothing to prepare.
HIP_CALL Code hipGraphUpload(Executable *executable, Stream *stream) {
  if (!isValid(executable))
    return finish(InvalidValue);
  return finish(isValid(stream) ? Success : InvalidHandle);
}

static void listWork(const Graph &graph, std::vector<Work> &list) {
  std::vector<Node *> order = *graph.inOrder();
  for (const Node *node : order) {
    if (const auto *child = std::get_if<ChildGraph>(&node->work))
      listWork(*child->graph, list);
    else if (node->isEnabled)
      list.push_back(node->work);
  }
}

/// What an earlier launch allocated must be gone before any node runs.
static Code clearAllocations(const char *call, llvm::ArrayRef<Work> list,
                             bool mayFree) {
  for (const Work &work : list) {
    const auto *allocation = std::get_if<Allocation>(&work);
    void *pointer = allocation ? allocation->parameters.pointer : nullptr;
    if (!pointer || !gpu().regionAt(addressOf(pointer)))
      continue;
    if (!mayFree)
      return refuse(call, InvalidValue,
                    "the graph's allocation at {0} has not been freed since "
                    "its last launch",
                    pointer);
    releaseGraphMemory(addressOf(pointer));
  }
  return Success;
}

HIP_CALL Code hipGraphLaunch(Executable *executable, Stream *stream) {
  auto lock = lockGraphs();
  if (Code code = hipGraphUpload(executable, stream))
    return code;
  if (Code code = refuseIfCaptured(__func__, stream))
    return code;
  std::vector<Work> list;
  listWork(*executable->graph, list);
  bool mayFree = executable->flags & Executable::freesOnLaunch;
  // Its user objects have to last until the work is done.
  std::shared_ptr<Graph> running = executable->graph;
  lock.unlock();

  Code code = pendingFault();
  if (!code)
    code = clearAllocations(__func__, list, mayFree);
  for (const Work &work : list)
    if (!code)
      code = performAny(__func__, work);
  return code;
}
HIP_PER_THREAD(hipGraphLaunch)

static Difference compare(const Graph &before, const Graph &after);

static Difference::Kind compare(const Work &before, const Work &after) {
  if (before.index() != after.index())
    return Difference::NodeType;
  if (const auto *child = std::get_if<ChildGraph>(&before))
    return compare(*child->graph, *std::get<ChildGraph>(after).graph).kind;
  if (const auto *copy = std::get_if<Copy>(&before))
    if (copy->parameters.direction !=
        std::get<Copy>(after).parameters.direction)
      return Difference::Parameters;
  return Difference::None;
}

/// Nodes are paired by their place in the order in which they run.
static Difference compare(const Graph &before, const Graph &after) {
  auto oldOrder = before.inOrder(), newOrder = after.inOrder();
  if (!newOrder || oldOrder->size() != newOrder->size())
    return {Difference::Topology};
  llvm::DenseMap<const Node *, Node *> partners;
  for (auto [oldNode, newNode] : llvm::zip(*oldOrder, *newOrder)) {
    partners[oldNode] = newNode;
    if (Difference::Kind kind = compare(oldNode->work, newNode->work))
      return {kind, newNode};
    std::set<Node *> expected;
    for (const Node *dependency : oldNode->dependencies)
      expected.insert(partners[dependency]);
    if (expected !=
        std::set(newNode->dependencies.begin(), newNode->dependencies.end()))
      return {Difference::Topology, newNode};
  }
  return {};
}

/// The graphs must have no `Difference`. The nodes of `before` stay, since the
/// program goes on naming them by their originals.
static void takeWork(Graph &before, const Graph &after) {
  std::vector<Node *> oldOrder = *before.inOrder(), newOrder = *after.inOrder();
  for (auto [oldNode, newNode] : llvm::zip(oldOrder, newOrder)) {
    if (const auto *child = std::get_if<ChildGraph>(&newNode->work))
      takeWork(*std::get<ChildGraph>(oldNode->work).graph, *child->graph);
    else
      oldNode->work = newNode->work;
  }
  for (auto [object, count] : after.userObjects)
    retain(object, count);
  for (auto [object, count] :
       std::exchange(before.userObjects, after.userObjects))
    release(object, count);
}

HIP_CALL Code hipGraphExecUpdate(Executable *executable, Graph *graph,
                                 Node **culprit, int *result) {
  auto lock = lockGraphs();
  if (!isValid(executable) || !Graph::exists(graph) || !culprit || !result)
    return finish(InvalidValue);
  Difference difference = compare(*executable->graph, *graph);
  *culprit = difference.node;
  *result = difference.kind;
  if (difference.kind)
    return finish(GraphExecUpdateFailure);
  takeWork(*executable->graph, *graph);
  return finish(Success);
}

static Node *findCopy(const Graph &graph, const Node &original) {
  for (const auto &node : graph.nodes) {
    if (node->original == original.id)
      return node.get();
    if (const auto *child = std::get_if<ChildGraph>(&node->work))
      if (Node *found = findCopy(*child->graph, original))
        return found;
  }
  return nullptr;
}

/// Calls `use` with the executable's copy of `node`.
static Code withCopy(const char *call, Executable *executable, Node *node,
                     llvm::function_ref<Code(Node &)> use) {
  auto lock = lockGraphs();
  if (!isValid(executable) || !Node::exists(node))
    return finish(InvalidValue);
  Node *copy = findCopy(*executable->graph, *node);
  return copy ? use(*copy)
              : refuse(call, InvalidValue,
                       "the node was not in the graph that was instantiated");
}

Code setInExecutable(const char *call, Executable *executable, Node *node,
                     Checked checked) {
  if (checked.code)
    return checked.code;
  return withCopy(call, executable, node, [&](Node &copy) {
    if (compare(copy.work, checked.work))
      return refuse(call, InvalidValue,
                    "a node of an executable graph must keep its type, a copy "
                    "its direction, and a child graph its shape");
    if (const auto *child = std::get_if<ChildGraph>(&checked.work))
      takeWork(*std::get<ChildGraph>(copy.work).graph, *child->graph);
    else
      replaceWork(copy, std::move(checked.work));
    return finish(Success);
  });
}

static bool canBeDisabled(const Work &work) {
  return std::holds_alternative<Launch>(work) ||
         std::holds_alternative<Copy>(work) ||
         std::holds_alternative<Fill>(work);
}

HIP_CALL Code hipGraphNodeSetEnabled(Executable *executable, Node *node,
                                     unsigned isEnabled) {
  return withCopy(__func__, executable, node, [&](Node &copy) {
    return canBeDisabled(copy.work) ? answer(&copy.isEnabled, isEnabled != 0)
                                    : finish(InvalidValue);
  });
}

HIP_CALL Code hipGraphNodeGetEnabled(Executable *executable, Node *node,
                                     unsigned *isEnabled) {
  return withCopy(__func__, executable, node, [&](Node &copy) {
    return canBeDisabled(copy.work) ? answer(isEnabled, copy.isEnabled)
                                    : finish(InvalidValue);
  });
}

} // namespace kiln::hip
