// A graph is a list of nodes, each with its work and the nodes that it waits
// for. One lock guards all graphs and captures. It is not held while work runs.
#pragma once

#include "Work.h"

namespace kiln::hip {

std::unique_lock<ForkSafeMutex> lockGraphs();

/// Knows which objects of `T` exist, so that a stale handle is an error.
template <typename T>
struct Tracked {
  Tracked(const Tracked &) = delete;
  Tracked &operator=(const Tracked &) = delete;

  static bool exists(const T *handle) { return all().contains(handle); }

private:
  friend T;
  Tracked() {
    auto lock = lockGraphs();
    all().insert(this);
  }
  ~Tracked() {
    auto lock = lockGraphs();
    all().erase(this);
  }
  static auto &all() { return state<std::set<const Tracked *>>(); }
};

struct Node : Tracked<Node> {
  Node(Graph &graph, Work work);

  Graph &graph;
  Work work;
  std::vector<Node *> dependencies;
  /// Never reused, as an address may be.
  const uint64_t id;
  /// The `id` of the node that this one is a copy of.
  uint64_t original = 0;
  bool isEnabled = true;
  /// What hipGraphKernelNodeGetParams hands out.
  std::vector<void *> argumentPointers;
};

struct UserObject;

struct Graph : Tracked<Graph> {
  Graph() {}
  ~Graph();

  Node *add(Work work, llvm::ArrayRef<Node *> dependencies);
  /// Whether all of them are nodes of this graph.
  bool holds(llvm::ArrayRef<Node *> handles) const;
  /// Each after those that it waits for, and otherwise in the order in which
  /// they were added. Nothing if this graph or a child of it has a cycle.
  std::optional<std::vector<Node *>> inOrder() const;
  bool hasMemoryNodes() const;
  /// Copies the child graphs too.
  std::shared_ptr<Graph> clone() const;

  std::vector<std::unique_ptr<Node>> nodes;
  /// The references that it holds.
  std::map<UserObject *, uint64_t> userObjects;
  bool wasInstantiated = false;
};

/// Keeps `graph` until hipGraphDestroy.
Graph *handOver(std::shared_ptr<Graph> graph);
/// A copy that shares no child graph with `work`.
Work cloneOf(const Work &work);

void retain(UserObject *object, uint64_t count);
void release(UserObject *object, uint64_t count);

struct Executable;
/// Changes the work of the copy that `executable` has of `node`.
Code setInExecutable(const char *call, Executable *executable, Node *node,
                     Checked checked);
/// Gives `node` other work of the same kind.
void replaceWork(Node &node, Work work);

} // namespace kiln::hip
