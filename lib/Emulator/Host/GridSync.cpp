#include "Emulator/Host/GridSync.h"

namespace kiln::emulator {

GridSync::GridSync(U32 groupCount, U64 itemCount)
    : shared{.itemCount = itemCount, .groupCount = groupCount} {
  static_assert(offsetof(Record, counter) == 32 &&
                offsetof(Record, groupCount) == 40);
  initialize(0, groupCount - 1);
}

AddressSpace::Range GridSync::record() const {
  return {addressOf(&shared), sizeof shared, true, "record of the grid",
          AddressSpace::Grid};
}

void GridSync::initialize(unsigned resource, U32 others) {
  std::scoped_lock lock(mutex);
  resources[resource % resources.size()].missing = others;
}

void GridSync::arrive(Wave &wave, unsigned resource, U32 others) {
  std::scoped_lock lock(mutex);
  Resource &barrier = resources[resource % resources.size()];
  wave.hadEffect = true;
  if (barrier.missing == 0) {
    barrier.missing = others;
    waiting -= std::exchange(barrier.queued, 0);
    ++barrier.completed;
    return;
  }
  --barrier.missing;
  ++barrier.queued;
  ++waiting;
  wave.state = Wave::AtGridBarrier;
  wave.gridBarrier = &barrier.completed;
  wave.gridBarriersPassed = barrier.completed;
}

U32 GridSync::arrivals() const { return waiting + (shared.counter & 0xffff); }

} // namespace kiln::emulator
