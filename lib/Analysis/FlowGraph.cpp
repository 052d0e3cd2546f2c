// A compiler's function starts by waiting for all that its callers left under
// way, so one copy of it serves them all. Any other callee gets a copy for each
// call, as far as a budget allows: otherwise a load that one caller leaves
// pending would seem to come back to another.

#include "Analysis/FlowGraph.h"

#include "llvm/ADT/SetVector.h"

#include <deque>
#include <unordered_map>

namespace kiln::analysis {
namespace {

/// One copy of the code that an entry leads to.
struct Copy {
  Place entry;
  /// Where it has the address to return to.
  isa::Registers link;
  unsigned depth = 0;
  uint32_t root = 0;
  std::optional<uint32_t> entryBlock;
  /// Those that return, and those that they return to.
  std::vector<uint32_t> returns, returnSites;
  /// The copies that it jumps to, and which then return for it.
  std::vector<size_t> tails;
};

/// A copy whose blocks are being made.
struct Filling {
  size_t number;
  Copy &copy;
  const Piece &piece;
  const rewrite::Routine &routine;
  /// By offset.
  std::unordered_map<int64_t, uint32_t> blocks;
  /// The offsets of those that have no steps yet.
  std::vector<int64_t> empty;
};

class Builder {
public:
  Builder(rewrite::Routines &routines, FlowGraph::Calls calls, FlowGraph &graph)
      : routines(routines), program(routines.program), calls(calls),
        graph(graph) {}
  void build(llvm::ArrayRef<Place> roots);

private:
  size_t copyOf(Place entry, isa::Registers link, std::optional<size_t> caller,
                uint32_t root);
  void fill(size_t number);
  uint32_t blockAt(Filling &filling, int64_t offset);
  void jump(Filling &filling, uint32_t from, Place to);
  Block::Exit leave(Filling &filling, const Step &last);
  std::optional<Place> placeAfter(const Piece &piece) const;
  void connectReturns();
  void sortBlocks();
  void addEdge(uint32_t from, uint32_t to) {
    graph.blocks[from].successors.push_back(to);
  }

  rewrite::Routines &routines;
  const rewrite::MovableCode &program;
  FlowGraph::Calls calls;
  FlowGraph &graph;
  std::deque<Copy> copies;
  std::map<std::pair<Place, uint16_t>, size_t> shared;
  /// From a block to the entry of a copy.
  std::vector<std::pair<uint32_t, size_t>> entrances;
  /// The bytes that further copies may still take.
  int64_t budget = 4 << 20;
};

} // namespace

size_t Builder::copyOf(Place entry, isa::Registers link,
                       std::optional<size_t> caller, uint32_t root) {
  constexpr unsigned deepest = 4;
  const Piece &piece = program.pieces[entry.piece];
  unsigned depth = caller ? copies[*caller].depth + 1 : 0;
  if (caller && depth <= deepest && budget > 0 &&
      piece.hasInstructionAt(entry.offset) &&
      routines.instructionAt(entry).kind != Instruction::Wait) {
    budget -= static_cast<int64_t>(piece.size);
  } else if (auto [known, isNew] =
                 shared.try_emplace({entry, link.first}, copies.size());
             !isNew) {
    return known->second;
  }
  copies.push_back({entry, link, depth, root});
  return copies.size() - 1;
}

/// Hand-written code may run on into the next symbol.
std::optional<Place> Builder::placeAfter(const Piece &piece) const {
  std::optional<Place> next = program.locate(piece.address + piece.size);
  if (!next || next->offset != 0 || program.pieces[next->piece].isKernel ||
      !program.pieces[next->piece].hasInstructionAt(0) ||

      routines.instructionAt(*next).kind == Instruction::Wait)
    return std::nullopt;
  return next;
}

uint32_t Builder::blockAt(Filling &filling, int64_t offset) {
  auto [known, isNew] = filling.blocks.try_emplace(offset, graph.blocks.size());
  if (isNew) {
    graph.blocks.push_back({.piece = uint32_t(filling.copy.entry.piece),
                            .root = filling.copy.root});
    filling.empty.push_back(offset);
  }
  return known->second;
}

void Builder::jump(Filling &filling, uint32_t from, Place to) {
  Copy &copy = filling.copy;
  if (to.piece != copy.entry.piece) {
    copy.tails.push_back(copyOf(to, copy.link, filling.number, copy.root));
    entrances.emplace_back(from, copy.tails.back());
  } else if (filling.piece.hasInstructionAt(to.offset)) {
    addEdge(from, blockAt(filling, to.offset));
  }
}

/// Adds the edges from the block that `last` ends.
Block::Exit Builder::leave(Filling &filling, const Step &last) {
  const auto &[instruction, offset, block] = last;
  Copy &copy = filling.copy;
  Place next{copy.entry.piece, offset + instruction->size};
  bool hasNext = filling.piece.hasInstructionAt(next.offset);
  auto found = filling.routine.jumps.find(offset);
  rewrite::Destinations destinations =
      found == filling.routine.jumps.end()
          ? rewrite::Destinations{.hasUnknown = instruction->movesControl()}
          : found->second;
  if (auto link = instruction->first(Use::Write);
      link && instruction->isCall()) {
    if (calls == FlowGraph::Calls::StepOver)
      destinations = {.hasUnknown = true};
    for (Place callee : destinations.known) {
      size_t called = copyOf(callee, *link, filling.number, copy.root);
      entrances.emplace_back(block, called);
      if (hasNext)
        copies[called].returnSites.push_back(blockAt(filling, next.offset));
    }
    if (!destinations.hasUnknown)
      return Block::Ordinary;
    jump(filling, block, next);
    return Block::OpaqueCall;
  }
  if (instruction->kind == Instruction::Jump && destinations.known.empty() &&
      instruction->first(Use::Read) == copy.link) {
    copy.returns.push_back(block);
    return Block::Ordinary;
  }
  for (Place target : destinations.known)
    jump(filling, block, target);
  std::optional<Place> onward = hasNext ? next : placeAfter(filling.piece);
  if (instruction->fallsThrough && onward)
    jump(filling, block, *onward);
  if (destinations.hasUnknown)
    return Block::UnknownJump;
  return instruction->fallsThrough && !onward ? Block::RunsOff
                                              : Block::Ordinary;
}

void Builder::fill(size_t number) {
  Copy &copy = copies[number];
  size_t index = copy.entry.piece;
  const Piece &piece = program.pieces[index];
  Filling filling{number, copy, piece, routines.at(copy.entry)};
  std::vector<bool> isTarget(piece.bytes.size() / 4);
  for (const auto &[offset, destinations] : filling.routine.jumps)
    for (Place target : destinations.known)
      if (target.piece == index && piece.hasInstructionAt(target.offset))
        isTarget[target.offset / 4] = true;

  if (piece.hasInstructionAt(copy.entry.offset))
    copy.entryBlock = blockAt(filling, copy.entry.offset);
  while (!filling.empty.empty()) {
    int64_t offset = filling.empty.back();
    filling.empty.pop_back();
    uint32_t block = filling.blocks[offset];
    graph.blocks[block].begin = graph.steps.size();
    const Instruction *last = nullptr;
    do {
      last = &routines.instructionAt({index, offset});
      graph.steps.push_back({last, uint32_t(offset), block});
      offset += last->size;
    } while (last->fallsThrough && !last->movesControl() &&
             piece.hasInstructionAt(offset) && !isTarget[offset / 4]);
    graph.blocks[block].end = graph.steps.size();
    // This adds blocks, so none may be held meanwhile.
    Block::Exit exit = leave(filling, graph.steps.back());
    graph.blocks[block].exit = exit;
  }
}

void Builder::connectReturns() {
  for (auto [number, copy] : llvm::enumerate(copies)) {
    llvm::SmallSetVector<size_t, 4> returning;
    if (!copy.returnSites.empty())
      returning.insert(number);
    for (size_t next = 0; next < returning.size(); ++next) {
      returning.insert_range(copies[returning[next]].tails);
      for (uint32_t from : copies[returning[next]].returns)
        for (uint32_t to : copy.returnSites)
          addEdge(from, to);
    }
  }
}

/// This also drops what follows a call that never returns.
void Builder::sortBlocks() {
  std::vector<uint32_t> postorder;
  std::vector<bool> seen(graph.blocks.size());
  // A block, and how many of its successors are done.
  std::vector<std::pair<uint32_t, uint32_t>> path;
  auto visit = [&](uint32_t block) {
    if (!seen[block])
      path.emplace_back(block, 0);
    seen[block] = true;
  };
  for (std::optional<uint32_t> entry : llvm::reverse(graph.entries)) {
    if (entry)
      visit(*entry);
    while (!path.empty()) {
      auto &[block, done] = path.back();
      if (done < graph.blocks[block].successors.size()) {
        visit(graph.blocks[block].successors[done++]);
      } else {
        postorder.push_back(block);
        path.pop_back();
      }
    }
  }
  std::vector<uint32_t> renumbered(graph.blocks.size());
  std::vector<Block> sorted;
  for (uint32_t block : llvm::reverse(postorder)) {
    renumbered[block] = sorted.size();
    sorted.push_back(std::move(graph.blocks[block]));
  }
  for (auto [number, block] : llvm::enumerate(sorted)) {
    for (uint32_t &next : block.successors)
      sorted[next = renumbered[next]].predecessors.push_back(number);
    for (uint32_t step = block.begin; step < block.end; ++step)
      graph.steps[step].block = number;
  }
  for (std::optional<uint32_t> &entry : graph.entries)
    if (entry)
      entry = renumbered[*entry];
  graph.blocks = std::move(sorted);
}

void Builder::build(llvm::ArrayRef<Place> roots) {
  size_t filled = 0;
  for (auto [number, root] : llvm::enumerate(roots)) {
    size_t copy = copyOf(root, isa::returnAddress, std::nullopt, number);
    while (filled < copies.size())
      fill(filled++);
    graph.entries.push_back(copies[copy].entryBlock);
  }
  for (auto [block, copy] : entrances)
    if (std::optional<uint32_t> entry = copies[copy].entryBlock)
      addEdge(block, *entry);
  connectReturns();
  sortBlocks();
}

FlowGraph::FlowGraph(rewrite::Routines &routines, llvm::ArrayRef<Place> roots,
                     Calls calls) {
  Builder(routines, calls, *this).build(roots);
}

} // namespace kiln::analysis
