#include "Emulator/Checks/Races/Clock.h"

namespace kiln::emulator {

static bool covers(llvm::ArrayRef<Times> known, llvm::ArrayRef<Times> other) {
  for (auto [one, two] : llvm::zip(known, other))
    if (!std::ranges::equal(one, two, std::greater_equal()))
      return false;
  return true;
}

llvm::ArrayRef<Times> Clock::of(U64 group) const {
  const Node *node = root.get();
  for (; node && group; group = (group - 1) / fanOut)
    node = node->children[(group - 1) % fanOut].get();
  if (!node || !node->group)
    return {};
  return node->group->waves;
}

Clock::GroupRef Clock::raised(const GroupRef &group,
                              llvm::ArrayRef<Times> times) {
  if (group && covers(group->waves, times))
    return group;
  auto made = llvm::makeIntrusiveRefCnt<Group>();
  made->waves.assign(times.begin(), times.end());
  if (group)
    for (auto [own, old] : llvm::zip(made->waves, group->waves))
      raise(own, old);
  return made;
}

Clock::NodeRef Clock::raised(const NodeRef &node, U64 group,
                             llvm::ArrayRef<Times> times) {
  auto made = node ? llvm::makeIntrusiveRefCnt<Node>(*node)
                   : llvm::makeIntrusiveRefCnt<Node>();
  if (group == 0) {
    made->group = raised(made->group, times);
  } else {
    NodeRef &child = made->children[(group - 1) % fanOut];
    child = raised(child, (group - 1) / fanOut, times);
  }
  return made;
}

Clock Clock::raised(U64 group, llvm::ArrayRef<Times> times) const {
  llvm::ArrayRef<Times> known = of(group);
  Clock made = *this;
  if (known.empty() || !covers(known, times))
    made.root = raised(root, group, times);
  return made;
}

/// The result is one of the two wherever it can be, which keeps them shared.
Clock::NodeRef Clock::join(const NodeRef &left, const NodeRef &right) {
  if (left == right || !left || !right)
    return left ? left : right;
  Node both = *right;
  if (left->group && left->group != right->group &&
      !(right->group && covers(right->group->waves, left->group->waves)))
    both.group =
        right->group ? raised(left->group, right->group->waves) : left->group;
  for (auto [child, other] : llvm::zip(both.children, left->children))
    child = join(other, child);
  for (const NodeRef &side : {right, left})
    if (both.group == side->group && both.children == side->children)
      return side;
  return llvm::makeIntrusiveRefCnt<Node>(both);
}

Clock Clock::joined(const Clock &other) const {
  Clock made;
  made.root = join(root, other.root);
  return made;
}

} // namespace kiln::emulator
