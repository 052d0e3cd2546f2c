// Before the greedy allocator evicts a value, it asks whether another register
// is free for it. In a kernel that spills, it asks this of the same values
// millions of times, and searches every register's intervals each time.
//
// This remembers which register units were found busy for a value. The result
// cannot differ: a unit stays busy until an interval is taken out of it, which
// only LiveIntervalUnion::extract does, or until the value's own segments
// change, which is checked on each call. A unit that is not known to be busy is
// searched as LLVM searches it.

#include "Shortcut.h"

#include "llvm/CodeGen/LiveRegMatrix.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/RegAllocEvictionAdvisor.h"
#include "llvm/CodeGen/RegisterClassInfo.h"

using llvm::LiveInterval;
using llvm::LiveIntervalUnion;
using llvm::MCRegister;
using llvm::RegAllocEvictionAdvisor;

namespace kiln {

KILN_WRAP(canReassign,
          "_ZNK4llvm23RegAllocEvictionAdvisor11canReassignERKNS_"
          "12LiveIntervalENS_10MCRegisterE",
          bool(const RegAllocEvictionAdvisor &, const LiveInterval &,
               MCRegister));
KILN_WRAP(extract,
          "_ZN4llvm17LiveIntervalUnion7extractERKNS_12LiveIntervalERKNS_"
          "9LiveRangeE",
          void(LiveIntervalUnion &, const LiveInterval &,
               const llvm::LiveRange &));
KILN_WRAP(startAllocator,
          "_ZN4llvm12RegAllocBase4initERNS_10VirtRegMapERNS_"
          "13LiveIntervalsERNS_13LiveRegMatrixE",
          void(void *, void *, void *, void *));

namespace {

/// What is known about one value.
struct Findings {
  llvm::SmallVector<llvm::LiveRange::Segment, 2> segments;
  llvm::BitVector busyUnits;
  /// How much of `vacated` has been taken into account.
  size_t vacatedSeen = 0;
  /// Set if each register of this class has a busy unit.
  const llvm::TargetRegisterClass *fullClass = nullptr;
};

/// Derives only to name the members that LLVM declares for its advisors.
class Advisor : public RegAllocEvictionAdvisor {
public:
  bool hasOtherRegister(const LiveInterval &value, MCRegister from) const;

private:
  Findings &currentFindings(const LiveInterval &value) const;
  bool search(const LiveInterval &value, unsigned unit, Findings &known) const;
  bool isFree(const LiveInterval &value, MCRegister reg, Findings &known) const;
};

} // namespace

// For the run of the allocator that is under way.
static auto &findings = *new llvm::DenseMap<const LiveInterval *, Findings>;
static auto &vacated = *new std::vector<const LiveIntervalUnion *>;

void startAllocator(void *allocator, void *map, void *intervals, void *matrix) {
  findings.shrink_and_clear();
  vacated.clear();
  startAllocatorOriginal(allocator, map, intervals, matrix);
}

void extract(LiveIntervalUnion &unit, const LiveInterval &value,
             const llvm::LiveRange &range) {
  if (!findings.empty())
    vacated.push_back(&unit);
  extractOriginal(unit, value, range);
}

/// Whether `unit` is busy.
bool Advisor::search(const LiveInterval &value, unsigned unit,
                     Findings &known) const {
  LiveIntervalUnion::Query query(value, Matrix->getLiveUnions()[unit]);
  return known.busyUnits[unit] = query.checkInterference();
}

Findings &Advisor::currentFindings(const LiveInterval &value) const {
  // Beyond this, it is quicker to start again than to catch up.
  constexpr size_t longestBacklog = 256;
  Findings &known = findings[&value];
  auto backlog = llvm::ArrayRef(vacated).drop_front(known.vacatedSeen);
  if (known.segments != value.segments || known.busyUnits.empty() ||
      backlog.size() > longestBacklog) {
    known = {value.segments, llvm::BitVector(TRI->getNumRegUnits())};
    backlog = {};
  }
  for (const LiveIntervalUnion *changed : backlog)
    if (unsigned unit = changed - Matrix->getLiveUnions();
        known.busyUnits[unit] && !search(value, unit, known))
      known.fullClass = nullptr;
  known.vacatedSeen = vacated.size();
  return known;
}

bool Advisor::isFree(const LiveInterval &value, MCRegister reg,
                     Findings &known) const {
  return llvm::none_of(TRI->regunits(reg), [&](llvm::MCRegUnit unit) {
    auto index = static_cast<unsigned>(unit);
    return known.busyUnits[index] || search(value, index, known);
  });
}

bool Advisor::hasOtherRegister(const LiveInterval &value,
                               MCRegister from) const {
  Findings &known = currentFindings(value);
  const llvm::TargetRegisterClass *ownClass = MRI->getRegClass(value.reg());
  llvm::ArrayRef<llvm::MCPhysReg> order = RegClassInfo.getOrder(ownClass);
  auto isOtherAndFree = [&](MCRegister reg) {
    return reg != from && isFree(value, reg, known);
  };
  if (known.fullClass != ownClass) {
    if (llvm::any_of(order, isOtherAndFree))
      return true;
    if (!llvm::is_contained(order, from.id()) || !isFree(value, from, known))
      known.fullClass = ownClass;
  }
  // LLVM also tries the hints. Only AMDGPU's own kinds, for 16-bit values, may
  // lie outside the order, and none of its hints rules the order out.
  if (MRI->getRegAllocationHint(value.reg()).first == 0)
    return false;
  llvm::SmallVector<llvm::MCPhysReg, 16> hints;
  TRI->getRegAllocationHints(value.reg(), order, hints, MF, VRM, Matrix);
  return llvm::any_of(hints, isOtherAndFree);
}

bool canReassign(const RegAllocEvictionAdvisor &advisor,
                 const LiveInterval &value, MCRegister from) {
  return takeShortcut(
      "reassignment",
      [&] {
        return static_cast<const Advisor &>(advisor).hasOtherRegister(value,
                                                                      from);
      },
      [&] { return canReassignOriginal(advisor, value, from); });
}

} // namespace kiln
