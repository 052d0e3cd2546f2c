#include "Emulator/Checks/Unwritten/UnwrittenCheck.h"

#include "Emulator/Checks/Races/Intent.h"

#include "llvm/Support/Endian.h"

namespace kiln::emulator {

UnwrittenCheck::UnwrittenCheck(const Dispatch &dispatch, Findings &findings)
    : dispatch(dispatch), findings(findings),
      waves(size_t(dispatch.residentGroups) * dispatch.wavesPerGroup),
      shared(dispatch.residentGroups) {}

void UnwrittenCheck::start(unsigned unit) {
  shared[unit].clear();
  for (OfWave &wave : std::span(waves).subspan(
           size_t(unit) * dispatch.wavesPerGroup, dispatch.wavesPerGroup)) {
    wave.registers.clear();
    wave.scratch.clear();
  }
}

void UnwrittenCheck::report(const Step &step, std::optional<unsigned> lane,
                            Origin origin, const char *use) {
  const Source &source = sources[origin];
  findings.add(LaunchFinding::Uninitialized, step.witness(lane), source.load,
               [&](const std::string &name) {
                 return text("uninitialized: {0} depends on what {1} read from "
                             "{2}, which was never written",
                             use, name, source.memory);
               });
}

void UnwrittenCheck::followRegisters(const Step &step) {
  PoisonedRegisters &registers = waves[step.slot].registers;
  const BoundInstruction &instruction = *step.site.instruction;
  const isa::Instruction &decoded = instruction.decoded;
  bool permutes =
      decoded.unit == isa::Unit::SharedMemory && !decoded.touchesLds;
  if (!decoded.events || permutes) {
    if (Origin origin = registers.follow(step.wave, dispatch.kernel.config))
      report(step, std::nullopt, origin, "this branch");
    return;
  }
  bool isLoad = decoded.isNamed("_LOAD_") || decoded.isNamed("DS_READ");
  for (const auto &[used, writes] : instruction.uses) {
    bool isData = llvm::any_of(instruction.stored, [&](const Operand &data) {
      return data.kind == used.kind && data.index == used.index;
    });
    U64 lanes = registers.lanesOf(used, step.wave.laneCount);
    if (decoded.unit != isa::Unit::ScalarMemory)
      lanes &= step.wave.exec();
    if (lanes && !writes && !isData)
      report(step, std::countr_zero(lanes), registers.originOf(used),
             isLoad || !instruction.stored.empty() ? "this address"
                                                   : "this atomic");
    // A clock has a result, but no access.
    if (lanes && writes && used.kind == Operand::Scalar) {
      std::fill_n(&registers.masks(step.wave).scalars[used.index], used.count,
                  0);
      registers.settle(used, 0);
    }
  }
}

UnwrittenCheck::View UnwrittenCheck::viewOf(const Step &step,
                                            const Transfer &transfer) {
  if (transfer.memory == Memory::Global) {
    U64 start = transfer.range.start;
    auto [known, isNew] = masksOfRanges.try_emplace(start);
    if (isNew)
      known->second = dispatch.written.masksAt(start);
    return {known->second ? known->second + (addressOf(transfer.base) - start)
                          : nullptr};
  }
  if (transfer.memory == Memory::Shared) {
    OwnMemory &own = shared[step.wave.unit];
    own.masks.resize(step.wave.shared.size());
    return {own.masks.data(), 4, &own};
  }
  OwnMemory &own = waves[step.slot].scratch;
  View view{nullptr, 4 * step.wave.laneCount, &own};
  U32 last = 0;
  for (unsigned lane : LanesOf(transfer.lanes))
    last = std::max(last, transfer.offsets[lane]);
  size_t needed = view.placeOf(last, transfer.size + 3) + view.pitch;
  own.masks.resize(std::max(own.masks.size(), needed));
  view.masks = own.masks.data();
  return view;
}

/// Calls `visit` with stretches of masks that make up `transfer`.
template <typename View, typename Visit>
static void forEachStretch(const View &view, const Transfer &transfer,
                           Visit visit) {
  if (view.pitch == 4) {
    for (auto [offset, size] : transfer.runs())
      visit(view.masks + offset, size);
    return;
  }
  for (unsigned lane : LanesOf(transfer.lanes))
    for (U32 offset = transfer.offsets[lane], index = 0;
         index < transfer.size;) {
      U32 size = std::min(transfer.size - index, 4 - (offset + index) % 4);
      visit(view.masks + view.placeOf(offset, index), size);
      index += size;
    }
}

bool UnwrittenCheck::isClean(const View &view, const Transfer &transfer) {
  U32 all = ~0U;
  if (view.masks)
    forEachStretch(view, transfer, [&](const uint8_t *masks, U32 size) {
      for (; size >= 4; size -= 4, masks += 4)
        all &= llvm::support::endian::read32le(masks);
      while (size--)
        all &= *masks++ | ~0xffU;
    });
  return all == ~0U;
}

void UnwrittenCheck::markWritten(const View &view, const Transfer &transfer) {
  if (view.masks)
    forEachStretch(view, transfer, [](uint8_t *masks, U32 size) {
      if (size == 4)
        llvm::support::endian::write32le(masks, ~0U);
      else
        std::memset(masks, 0xff, size);
    });
}

/// Puts the poison of one lane into `staged`, and returns its origin.
UnwrittenCheck::Origin UnwrittenCheck::originAt(const Step &step,
                                                const View &view,
                                                const Transfer &transfer,
                                                unsigned lane) {
  std::optional<size_t> first;
  for (unsigned index = 0; index < transfer.size; ++index) {
    size_t place = view.placeOf(transfer.offsets[lane], index);
    staged.lanes[lane][index] = ~view.masks[place];
    if (staged.lanes[lane][index] && !first)
      first = place;
  }
  if (!first)
    return 0;
  if (Origin earlier = view.own ? view.own->origins.lookup(*first / 4) : 0)
    return earlier;
  auto [known, isNew] = originsOfLoads.try_emplace(step.site, sources.size());
  if (isNew)
    sources.push_back({step.site, transfer.describe(*first)});
  return known->second;
}

void UnwrittenCheck::load(const Step &step, const SeenAccess &seen) {
  auto clearStaged = [&] {
    for (unsigned lane : LanesOf(seen.lanes))
      staged.lanes[lane] = {};
  };
  stagedOrigin = 0;
  for (const Transfer &transfer : seen.transfers) {
    View view = viewOf(step, transfer);
    if (isClean(view, transfer))
      continue;
    if (!stagedOrigin)
      clearStaged();
    for (unsigned lane : LanesOf(transfer.lanes))
      if (Origin origin = originAt(step, view, transfer, lane); !stagedOrigin)
        stagedOrigin = origin;
  }
  PoisonedRegisters &registers = waves[step.slot].registers;
  if (seen.registers.kind == Operand::Absent ||
      (!stagedOrigin && !registers.originOf(seen.registers)))
    return;
  if (!stagedOrigin)
    clearStaged();
  seen.move(staged.accessFor(registers.masks(step.wave), seen));
  registers.settle(seen.registers, stagedOrigin);
}

/// Whether the poison could be a struct's padding: whole bytes after the start
/// of a dword.
static bool isPadding(llvm::ArrayRef<uint8_t> poison) {
  for (auto [index, mask] : llvm::enumerate(poison))
    if (mask && (index % 4 == 0 || mask != 0xff))
      return false;
  return true;
}

void UnwrittenCheck::storePoison(const Step &step, const Transfer &transfer,
                                 Origin origin) {
  View view = viewOf(step, transfer);
  for (unsigned lane : LanesOf(transfer.lanes)) {
    llvm::MutableArrayRef poison(staged.lanes[lane].data(), transfer.size);
    if (!view.own && !isPadding(poison)) {
      report(step, lane, origin, "the value that this stores");
      // What follows from it is not another finding.
      llvm::fill(poison, 0);
    }
    for (unsigned index = 0; view.masks && index < transfer.size; ++index) {
      size_t place = view.placeOf(transfer.offsets[lane], index);
      view.masks[place] = ~poison[index];
      if (poison[index] && view.own)
        view.own->origins[place / 4] = origin;
    }
  }
}

void UnwrittenCheck::store(const Step &step, const SeenAccess &seen) {
  PoisonedRegisters &registers = waves[step.slot].registers;
  Origin origin = stagedOrigin;
  if (seen.registers.kind != Operand::Absent) {
    origin = registers.originOf(seen.registers);
    if (origin)
      seen.move(staged.accessFor(registers.masks(step.wave), seen));
  }
  for (const Transfer &transfer : seen.transfers)
    if (origin)
      storePoison(step, transfer, origin);
    else
      markWritten(viewOf(step, transfer), transfer);
}

void UnwrittenCheck::update(const Step &step, const SeenAccess &seen) {
  const isa::Instruction &decoded = step.site.instruction->decoded;
  for (const Transfer &transfer : seen.transfers) {
    View view = viewOf(step, transfer);
    if (isClean(view, transfer))
      continue;
    for (unsigned lane : LanesOf(swaps(decoded) ? 0 : transfer.lanes)) {
      // An atomic on a byte or a half is a compare-and-swap of its dword.
      if (!originAt(step, view, transfer, lane) ||
          (comparesAndSwaps(decoded) &&
           llvm::is_contained(
               std::span(staged.lanes[lane]).first(transfer.size), 0)))
        continue;
      findings.add(
          LaunchFinding::Uninitialized, step.witness(lane), {}, [&](auto &) {
            return text("uninitialized: this atomic updates {0}, which was "
                        "never written",
                        transfer.describe(transfer.offsets[lane]));
          });
    }
    markWritten(view, transfer);
  }
  PoisonedRegisters &registers = waves[step.slot].registers;
  if (!registers.originOf(seen.registers))
    return;
  for (unsigned index = 0; index < seen.registers.count; ++index)
    registers.masks(step.wave).writeRow(seen.registers.index + index, Row{},
                                        step.wave.exec());
  registers.settle(seen.registers, 0);
}

void UnwrittenCheck::access(const Step &step, const SeenAccess &seen) {
  if (seen.access.kind == Access::Load)
    load(step, seen);
  else if (seen.access.kind == Access::Store)
    store(step, seen);
  else
    update(step, seen);
}

} // namespace kiln::emulator
