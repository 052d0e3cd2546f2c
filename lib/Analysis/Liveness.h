#pragma once

#include "Analysis/FlowGraph.h"
#include "Analysis/RegisterSet.h"

namespace kiln::analysis {

/// Which vector registers hold a value that is still needed. A call is taken to
/// leave them all as they are.
class Liveness {
public:
  /// `given` are those that have values at each of the graph's roots.
  Liveness(const FlowGraph &graph, llvm::ArrayRef<RegisterSet> given);

  /// For each of the block's steps, those that are alive just before it.
  std::vector<RegisterSet> before(const Block &block) const;

private:
  const FlowGraph &graph;
  std::vector<RegisterSet> neededAtEnd, writtenAtStart;
};

/// For each block, the number of loops around it.
std::vector<uint16_t> loopDepthsOf(const FlowGraph &graph);

} // namespace kiln::analysis
