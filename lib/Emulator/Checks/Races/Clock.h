// A vector clock over all waves of a launch: for each, up to when its accesses
// are known to be over. It is a tree of workgroups that never changes, so
// clocks share what they have in common, and joining two costs only as much as
// they differ.
#pragma once

#include "Emulator/Numbers.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/IntrusiveRefCntPtr.h"
#include "llvm/ADT/SmallVector.h"

namespace kiln::emulator {

/// A wave's accesses end in order only within one of these kinds.
enum Queue : uint8_t {
  InShared,
  /// The half of a load into LDS that writes there.
  IntoShared,
  Loads,
  /// Global stores and atomics, as the wave's own workgroup sees them.
  Stores,
  /// As other workgroups see the plain stores among them, and the rest.
  PlainStoresAbroad,
  ScopedStoresAbroad,
  /// Not a queue: the one atomic whose value was passed on last.
  Observed,
  QueueCount
};

/// A wave's time counts its memory instructions, from 1.
using Times = std::array<U32, QueueCount>;

inline void raise(Times &times, const Times &other) {
  for (size_t queue = 0; queue < QueueCount; ++queue)
    times[queue] = std::max(times[queue], other[queue]);
}

class Clock {
public:
  /// For each wave. Empty if nothing is known of `group`.
  llvm::ArrayRef<Times> of(U64 group) const;
  Clock joined(const Clock &other) const;
  /// With at least these times for the waves of `group`.
  Clock raised(U64 group, llvm::ArrayRef<Times> times) const;

private:
  struct Group : llvm::RefCountedBase<Group> {
    llvm::SmallVector<Times, 4> waves;
  };
  struct Node;
  using GroupRef = llvm::IntrusiveRefCntPtr<const Group>;
  using NodeRef = llvm::IntrusiveRefCntPtr<const Node>;
  static constexpr unsigned fanOut = 4;
  /// Holds its own number 0. Its number n is number (n - 1) / fanOut of child
  /// (n - 1) % fanOut.
  struct Node : llvm::RefCountedBase<Node> {
    GroupRef group;
    std::array<NodeRef, fanOut> children;
  };

  static GroupRef raised(const GroupRef &group, llvm::ArrayRef<Times> times);
  static NodeRef raised(const NodeRef &node, U64 group,
                        llvm::ArrayRef<Times> times);
  static NodeRef join(const NodeRef &left, const NodeRef &right);

  NodeRef root;
};

} // namespace kiln::emulator
