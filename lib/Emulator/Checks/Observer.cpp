#include "Emulator/Checks/Observer.h"

#include "Emulator/Checks/Journal.h"
#include "Emulator/Checks/Profiler.h"
#include "Emulator/Checks/Sanitizer.h"
#include "Emulator/HostVectors.h"
#include "Support/Assert.h"

namespace kiln::emulator {

/// The lanes that neither repeat the lane before nor follow right on from it.
static U64 lanesThatJump(const Row &offsets, U32 size, size_t count) {
  Row jumps;
  jumps[0] = 1;
  for (size_t lane = 1; lane < count; ++lane)
    jumps[lane] = offsets[lane] - offsets[lane - 1] > size;
  return collectMask(jumps, count);
}

llvm::ArrayRef<Transfer::Run> Transfer::runs() const {
  static const auto findJumps = fastest<lanesThatJump>();
  if (!knownRuns.empty())
    return knownRuns;
  U64 firsts =
      lanes & (findJumps(offsets, size, lanes >> 32 ? 64 : 32) | ~(lanes << 1));
  U64 lasts = lanes & (firsts >> 1 | ~(lanes >> 1));
  for (unsigned first : LanesOf(firsts)) {
    U32 start = offsets[first], end = offsets[std::countr_zero(lasts)] + size;
    lasts &= lasts - 1;
    if (Run *run = knownRuns.empty() ? nullptr : &knownRuns.back();
        run && start - run->offset <= run->size)
      run->size = std::max(run->size, end - run->offset);
    else
      knownRuns.push_back({start, end - start});
  }
  return knownRuns;
}

std::string Transfer::describe(U32 offset) const {
  if (memory == Memory::Scratch)
    return "scratch";
  if (memory == Memory::Shared)
    return text("offset {0} of LDS", offset);
  return text("offset {0} of a {1}-byte {2}",
              addressOf(base) + offset - range.start, range.size, range.name);
}

Access StagedBytes::accessFor(Wave &wave, const SeenAccess &seen) {
  Access staged(wave, seen.access.kind, seen.access.size);
  for (unsigned lane : LanesOf(seen.lanes))
    staged.pointers[lane] = reinterpret_cast<char *>(lanes[lane].data());
  return staged;
}

/// A transfer without lanes that could hold `lane`.
static Transfer transferFor(const Access &access, unsigned lane,
                            const Row &offsets) {
  Wave &wave = access.wave;
  unsigned size = access.bytesOf(lane);
  U64 address = addressOf(access.pointerOf(lane));
  if (address - addressOf(wave.shared.data()) < wave.shared.size())
    return {Memory::Shared, size, 0, wave.shared.data(), offsets};
  if (access.inScratch >> lane & 1)
    return {Memory::Scratch, size, 0, wave.scratch.data(), offsets};
  const AddressSpace::Range &range = wave.recentRange.holds(address, 1)
                                         ? wave.recentRange
                                         : *wave.global->find(address);
  constexpr U64 window = U64(1) << 31;
  char *base = access.base
                   ? access.base
                   : pointerTo(address - (address - range.start) % window);
  return {Memory::Global, size, 0, base, offsets, range};
}

void showToObservers(const Access &access, U64 lanes, const Operand &registers,
                     Move move) {
  SeenAccess seen{access, lanes, registers, move};
  Row offsets;
  if (U64 placed = lanes & ~access.partial; access.base && placed) {
    seen.transfers.push_back(
        transferFor(access, std::countr_zero(placed), access.offsets));
    seen.transfers[0].lanes = placed;
  }
  if (!access.base)
    offsets.fill(0);
  for (unsigned lane : LanesOf(access.base ? 0 : lanes)) {
    if (access.bytesOf(lane) == 0)
      continue;
    Transfer own = transferFor(access, lane, offsets);
    Transfer *same = llvm::find_if(seen.transfers, [&](const Transfer &other) {
      return other.base == own.base && other.size == own.size;
    });
    (same == seen.transfers.end() ? seen.transfers.emplace_back(own) : *same)
        .lanes |= U64(1) << lane;
    offsets[lane] = access.pointerOf(lane) - own.base;
  }
  for (const auto &observer : *access.wave.observers)
    observer->access(seen);
}

Observers observersFor(const Dispatch &dispatch) {
  const Launch &launch = dispatch.launch;
  KILN_ASSERT(launch.order != Order::Any ||
              (!launch.sanitizes && !launch.keepsJournal));
  Observers observers;
  if (launch.sanitizes)
    observers.push_back(makeSanitizer(dispatch));
  if (launch.profiles)
    observers.push_back(makeProfiler(dispatch));
  if (launch.keepsJournal)
    observers.push_back(makeJournal(dispatch));
  return observers;
}

} // namespace kiln::emulator
