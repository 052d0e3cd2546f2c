#include "Graph.h"

#include <queue>

namespace kiln::hip {

std::unique_lock<ForkSafeMutex> lockGraphs() {
  struct GraphMutex : ForkSafeMutex {};
  return std::unique_lock<ForkSafeMutex>(state<GraphMutex>());
}

static uint64_t nodeCount = 0;

Node::Node(Graph &graph, Work work)
    : graph(graph), work(std::move(work)), id(++nodeCount) {}

Graph::~Graph() {
  for (auto [object, count] : userObjects)
    release(object, count);
}

Node *Graph::add(Work work, llvm::ArrayRef<Node *> dependencies) {
  nodes.push_back(std::make_unique<Node>(*this, std::move(work)));
  nodes.back()->dependencies = dependencies;
  return nodes.back().get();
}

bool Graph::holds(llvm::ArrayRef<Node *> handles) const {
  return llvm::all_of(handles, [&](const Node *node) {
    return Node::exists(node) && &node->graph == this;
  });
}

std::optional<std::vector<Node *>> Graph::inOrder() const {
  llvm::DenseMap<const Node *, std::vector<size_t>> dependents;
  std::vector<size_t> waitingFor;
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (auto [position, node] : llvm::enumerate(nodes)) {
    const auto *child = std::get_if<ChildGraph>(&node->work);
    if (child && !child->graph->inOrder())
      return std::nullopt;
    for (const Node *dependency : node->dependencies)
      dependents[dependency].push_back(position);
    waitingFor.push_back(node->dependencies.size());
    if (node->dependencies.empty())
      ready.push(position);
  }
  std::vector<Node *> order;
  while (!ready.empty()) {
    order.push_back(nodes[ready.top()].get());
    ready.pop();
    for (size_t position : dependents[order.back()])
      if (--waitingFor[position] == 0)
        ready.push(position);
  }
  if (order.size() < nodes.size())
    return std::nullopt;
  return order;
}

bool Graph::hasMemoryNodes() const {
  return llvm::any_of(nodes, [](const auto &node) {
    return std::holds_alternative<Allocation>(node->work) ||
           std::holds_alternative<Release>(node->work);
  });
}

Work cloneOf(const Work &work) {
  const auto *child = std::get_if<ChildGraph>(&work);
  return child ? ChildGraph{child->graph->clone()} : work;
}

std::shared_ptr<Graph> Graph::clone() const {
  auto copy = std::make_shared<Graph>();
  llvm::DenseMap<const Node *, Node *> copies;
  for (const auto &node : nodes) {
    Node *added = copy->add(cloneOf(node->work), node->dependencies);
    added->original = node->id;
    copies[node.get()] = added;
  }
  for (const auto &node : copy->nodes)
    for (Node *&dependency : node->dependencies)
      dependency = copies[dependency];
  copy->userObjects = userObjects;
  for (auto [object, count] : userObjects)
    retain(object, count);
  return copy;
}

void replaceWork(Node &node, Work work) {
  // A launch's attributes are not among its parameters.
  if (auto *launch = std::get_if<Launch>(&work)) {
    const auto &before = std::get<Launch>(node.work);
    launch->shape.cooperative = before.shape.cooperative;
    launch->priority = before.priority;
  }
  node.work = std::move(work);
}

} // namespace kiln::hip
