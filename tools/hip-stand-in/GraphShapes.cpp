// Making graphs, and the calls about their nodes and edges, whatever the work.

#include "Capture.h"
#include "Graph.h"

#include "Support/FileTransaction.h"

namespace kiln::hip {

/// Those that the program has to destroy. Others belong to a node or a capture.
using OwnedGraphs = std::map<const Graph *, std::shared_ptr<Graph>>;

Graph *handOver(std::shared_ptr<Graph> graph) {
  auto lock = lockGraphs();
  Graph *handle = graph.get();
  state<OwnedGraphs>()[handle] = std::move(graph);
  return handle;
}

HIP_CALL Code hipGraphCreate(Graph **graph, unsigned flags) {
  return graph && !flags ? answer(graph, handOver(std::make_shared<Graph>()))
                         : finish(InvalidValue);
}

HIP_CALL Code hipGraphDestroy(Graph *graph) {
  auto lock = lockGraphs();
  if (!graph)
    return finish(InvalidValue);
  if (isCapturedInto(graph))
    return refuse(__func__, IllegalState, "a capture is adding to this graph");
  return finish(state<OwnedGraphs>().erase(graph) ? Success : IllegalState);
}

HIP_CALL Code hipGraphClone(Graph **copy, Graph *graph) {
  auto lock = lockGraphs();
  if (!copy || !Graph::exists(graph))
    return finish(InvalidValue);
  if (graph->hasMemoryNodes())
    return refuse(__func__, NotSupported,
                  "a graph that allocates or frees memory cannot be cloned");
  return answer(copy, handOver(graph->clone()));
}

HIP_CALL Code hipGraphNodeFindInClone(Node **found, Node *node, Graph *copy) {
  auto lock = lockGraphs();
  if (Node::exists(node) && Graph::exists(copy))
    for (const auto &candidate : copy->nodes)
      if (candidate->original == node->id)
        return answer(found, candidate.get());
  return finish(InvalidValue);
}

HIP_CALL Code hipGraphDestroyNode(Node *node) {
  auto lock = lockGraphs();
  if (!Node::exists(node))
    return finish(InvalidValue);
  if (std::holds_alternative<Allocation>(node->work) ||
      std::holds_alternative<Release>(node->work))
    return refuse(__func__, NotSupported,
                  "a node that allocates or frees memory cannot be destroyed");
  Graph &graph = node->graph;
  if (isCapturedInto(&graph))
    return refuse(__func__, IllegalState, "a capture is adding to its graph");
  for (const auto &other : graph.nodes)
    llvm::erase(other->dependencies, node);
  std::erase_if(graph.nodes,
                [&](const auto &other) { return other.get() == node; });
  return finish(Success);
}

static bool areEdgesOf(const Graph *graph, Node **from, Node **to,
                       size_t count) {
  return Graph::exists(graph) &&
         (!count || (from && to && graph->holds({from, count}) &&
                     graph->holds({to, count})));
}

HIP_CALL Code hipGraphAddDependencies(Graph *graph, Node **from, Node **to,
                                      size_t count) {
  auto lock = lockGraphs();
  if (!areEdgesOf(graph, from, to, count))
    return finish(InvalidValue);
  for (size_t edge = 0; edge < count; ++edge) {
    if (from[edge] == to[edge] ||
        llvm::is_contained(to[edge]->dependencies, from[edge]))
      return finish(InvalidValue);
    to[edge]->dependencies.push_back(from[edge]);
  }
  return finish(Success);
}

HIP_CALL Code hipGraphRemoveDependencies(Graph *graph, Node **from, Node **to,
                                         size_t count) {
  auto lock = lockGraphs();
  if (!areEdgesOf(graph, from, to, count))
    return finish(InvalidValue);
  for (size_t edge = 0; edge < count; ++edge)
    if (!std::erase(to[edge]->dependencies, from[edge]))
      return finish(InvalidValue);
  return finish(Success);
}

/// Without `list`, only counts. Otherwise fills its `*count` places, with nulls
/// where the nodes run out.
static Code answerList(Node **list, size_t *count,
                       llvm::ArrayRef<Node *> nodes) {
  if (!list || !count)
    return answer(count, nodes.size());
  for (size_t index = 0; index < *count; ++index)
    list[index] = index < nodes.size() ? nodes[index] : nullptr;
  return answer(count, std::min(*count, nodes.size()));
}

static std::vector<Node *> nodesWhere(const Graph &graph,
                                      llvm::function_ref<bool(Node &)> test) {
  std::vector<Node *> found;
  for (const auto &node : graph.nodes)
    if (test(*node))
      found.push_back(node.get());
  return found;
}

HIP_CALL Code hipGraphGetNodes(Graph *graph, Node **list, size_t *count) {
  auto lock = lockGraphs();
  auto order = Graph::exists(graph) ? graph->inOrder() : std::nullopt;
  return order ? answerList(list, count, *order) : finish(InvalidValue);
}

HIP_CALL Code hipGraphGetRootNodes(Graph *graph, Node **list, size_t *count) {
  auto lock = lockGraphs();
  if (!Graph::exists(graph))
    return finish(InvalidValue);
  auto isRoot = [](Node &node) { return node.dependencies.empty(); };
  return answerList(list, count, nodesWhere(*graph, isRoot));
}

HIP_CALL Code hipGraphGetEdges(Graph *graph, Node **from, Node **to,
                               size_t *count) {
  auto lock = lockGraphs();
  if (!Graph::exists(graph) || !count || !from != !to)
    return finish(InvalidValue);
  std::vector<Node *> starts, ends;
  for (const auto &node : graph->nodes) {
    llvm::append_range(starts, node->dependencies);
    ends.resize(starts.size(), node.get());
  }
  size_t room = *count;
  answerList(from, &room, starts);
  return answerList(to, count, ends);
}

HIP_CALL Code hipGraphNodeGetDependencies(Node *node, Node **list,
                                          size_t *count) {
  auto lock = lockGraphs();
  return Node::exists(node) ? answerList(list, count, node->dependencies)
                            : finish(InvalidValue);
}

HIP_CALL Code hipGraphNodeGetDependentNodes(Node *node, Node **list,
                                            size_t *count) {
  auto lock = lockGraphs();
  if (!Node::exists(node))
    return finish(InvalidValue);
  auto waitsForIt = [&](Node &other) {
    return llvm::is_contained(other.dependencies, node);
  };
  return answerList(list, count, nodesWhere(node->graph, waitsForIt));
}

static std::string labelOf(const Work &work) {
  constexpr std::array kinds = {
      "kernel", "memcpy",     "memset",       "host",       "graph",
      "empty",  "event wait", "event record", "allocation", "free"};
  static_assert(kinds.size() == std::variant_size_v<Work>);
  const auto *launch = std::get_if<Launch>(&work);
  KernelRef kernel = launch ? launch->kernel.lock() : nullptr;
  return kernel ? kernel->name() : kinds[work.index()];
}

static void writeDot(llvm::raw_ostream &out, const Graph &graph) {
  for (const auto &node : graph.nodes) {
    out << "  n" << node->id << " [label=\"";
    out.write_escaped(labelOf(node->work)) << "\"];\n";
    for (const Node *dependency : node->dependencies)
      out << "  n" << dependency->id << " -> n" << node->id << ";\n";
    if (const auto *child = std::get_if<ChildGraph>(&node->work)) {
      out << "  subgraph cluster_" << node->id << " {\n";
      writeDot(out, *child->graph);
      out << "  }\n";
    }
  }
}

HIP_CALL Code hipGraphDebugDotPrint(Graph *graph, const char *path) {
  auto lock = lockGraphs();
  if (!Graph::exists(graph) || !path)
    return finish(InvalidValue);
  std::string dot = "digraph dot {\n";
  llvm::raw_string_ostream out(dot);
  writeDot(out, *graph);
  FileTransaction file;
  llvm::Error error = file.add(path, Blob(dot + "}\n"));
  return finish(__func__, OperatingSystem,
                error ? std::move(error) : file.commit());
}

} // namespace kiln::hip
