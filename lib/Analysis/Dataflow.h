#pragma once

#include "Analysis/FlowGraph.h"

#include <set>

namespace kiln::analysis {

enum class Direction : uint8_t { Forward, Backward };

/// Carries states along the edges until none changes. `states` has what holds
/// where each block is entered, which for `Backward` is its end. `transfer`
/// takes a block and its state, and returns the state at its other end.
/// `State::join` takes in another state, and returns whether that added to it.
template <Direction Towards, typename State, typename Transfer>
void solve(const FlowGraph &graph, std::vector<State> &states,
           Transfer transfer) {
  constexpr bool isForward = Towards == Direction::Forward;
  // A block's turn, and the block of a turn.
  auto flip = [&](uint32_t index) -> uint32_t {
    return isForward ? index : graph.blocks.size() - 1 - index;
  };
  // Earlier turns come first, so a loop settles before the code after it.
  std::set<uint32_t> again;
  for (uint32_t fresh = 0; fresh < graph.blocks.size() || !again.empty();) {
    uint32_t index =
        flip(again.empty() ? fresh++ : again.extract(again.begin()).value());
    const Block &block = graph.blocks[index];
    State after = transfer(block, states[index]);
    for (uint32_t next : isForward ? block.successors : block.predecessors)
      if (states[next].join(after) && flip(next) < fresh)
        again.insert(flip(next));
  }
}

} // namespace kiln::analysis
