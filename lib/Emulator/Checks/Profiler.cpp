// An instruction's lanes mostly keep their distances from one execution to the
// next, so what follows from those is worked out only when they change.
#include "Emulator/Checks/Profiler.h"

#include "Emulator/HostVectors.h"

namespace kiln::emulator {
namespace {

/// The lanes of a transfer, with offsets from a line or a dword.
struct Pattern {
  U64 lanes = 0;
  unsigned size = 0;
  Row offsets;
  /// Of one such transfer.
  U32 conflicts = 0, bytesUsed = 0, bytesMoved = 0;
};

struct Tally {
  const BoundInstruction &instruction;
  Counts::Class kind;
  U64 runs = 0;
  Counts counts;
  /// A pair of loads, and the waves of a workgroup, take turns among a few.
  std::vector<Pattern> patterns;
  unsigned oldestPattern = 0;
};

class Profiler final : public Observer {
public:
  explicit Profiler(const Dispatch &dispatch)
      : dispatch(dispatch), rules(dispatch.kernel.config.chip->memory) {}

  void before(Wave &wave) override;
  void access(const SeenAccess &seen) override;
  void addTo(LaunchReport &report) override;

private:
  const Pattern &patternOf(const Transfer &transfer, bool reads);

  const Dispatch &dispatch;
  const isa::MemoryRules &rules;
  InstructionTable<Tally> tallies;
  const Wave *running = nullptr;
  Tally *current = nullptr;
};

} // namespace

static Counts::Class classOf(const BoundInstruction &instruction) {
  using isa::Instruction;
  const Instruction &decoded = instruction.decoded;
  if (decoded.movesControl() || decoded.kind == Instruction::End)
    return Counts::Branch;
  if (instruction.isIdle || decoded.kind == Instruction::Wait ||
      decoded.isNamed("S_BARRIER") || decoded.isNamed("S_SLEEP"))
    return Counts::Wait;
  switch (decoded.unit) {
  case isa::Unit::Scalar:
    return Counts::Scalar;
  case isa::Unit::Vector:
    return Counts::Vector;
  case isa::Unit::Matrix:
    return Counts::Matrix;
  case isa::Unit::ScalarMemory:
    return Counts::ScalarMemory;
  case isa::Unit::SharedMemory:
    return Counts::Lds;
  default:
    return Counts::VectorMemory;
  }
}

/// Over all phases: the most dwords on one bank, less one.
static U32 conflictsOf(const Pattern &pattern, const isa::LdsBanks &banks,
                       bool reads) {
  std::array<llvm::SmallVector<U32, maxLanes>, 8> phases;
  for (unsigned lane : LanesOf(pattern.lanes))
    for (U32 byte = 0; byte < pattern.size; byte += 4)
      phases[banks.phaseOf(lane, pattern.size, reads)].push_back(
          (pattern.offsets[lane] + byte) / 4);
  U32 conflicts = 0;
  for (const auto &dwords : phases) {
    // For each bank, a list of its dwords.
    std::array<uint8_t, 64> latest = {}, counts = {};
    std::array<uint8_t, maxLanes + 1> earlier;
    uint8_t most = 1;
    for (auto [index, dword] : llvm::enumerate(dwords)) {
      U32 bank = dword & (banks.count - 1);
      uint8_t same = latest[bank];
      while (same && dwords[same - 1] != dword)
        same = earlier[same];
      if (same)
        continue;
      earlier[index + 1] = std::exchange(latest[bank], index + 1);
      most = std::max(most, ++counts[bank]);
    }
    conflicts += most - 1;
  }
  return conflicts;
}

static void countBytes(Pattern &pattern, U32 lineBytes) {
  llvm::SmallVector<I64, maxLanes> starts;
  for (unsigned lane : LanesOf(pattern.lanes))
    starts.push_back(I32(pattern.offsets[lane]));
  if (!llvm::is_sorted(starts))
    std::ranges::sort(starts);
  I64 usedUpTo = INT64_MIN, movedUpTo = INT64_MIN, line = lineBytes;
  for (I64 start : starts) {
    I64 end = start + pattern.size, lineEnd = (end + line - 1) & -line;
    pattern.bytesUsed += end - std::max(start, usedUpTo);
    pattern.bytesMoved += lineEnd - std::max(start & -line, movedUpTo);
    usedUpTo = end;
    movedUpTo = lineEnd;
  }
}

static bool hasOffsets(const Pattern &pattern, const Row &offsets, U32 origin,
                       const Wave &wave) {
  Row differences;
  U32 all = 0;
  __builtin_assume(wave.laneCount % 32 == 0);
  for (size_t lane = 0; lane < wave.laneCount; ++lane)
    all |= differences[lane] = (offsets[lane] - origin) ^ pattern.offsets[lane];
  return !all || (pattern.lanes != wave.allLanes() &&
                  !(collectMask(differences, wave.laneCount) & pattern.lanes));
}

const Pattern &Profiler::patternOf(const Transfer &transfer, bool reads) {
  constexpr size_t mostPatterns = 4;
  static const auto matches = fastest<hasOffsets>();
  bool isShared = transfer.memory == Memory::Shared;
  U32 first = transfer.offsets[std::countr_zero(transfer.lanes)];
  U32 origin = first - ((addressOf(transfer.base) + first) &
                        (isShared ? 3 : rules.cacheLineBytes - 1));
  std::vector<Pattern> &known = current->patterns;
  for (const Pattern &pattern : known)
    if (pattern.lanes == transfer.lanes && pattern.size == transfer.size &&
        (pattern.bytesUsed == 0) == isShared &&
        matches(pattern, transfer.offsets, origin, *running))
      return pattern;

  Pattern &pattern = known.size() < mostPatterns
                         ? known.emplace_back()
                         : known[current->oldestPattern++ % mostPatterns];
  pattern = {transfer.lanes, transfer.size, transfer.offsets};
  for (U32 &offset : pattern.offsets)
    offset -= origin;
  if (isShared)
    pattern.conflicts = conflictsOf(pattern, rules.banks, reads);
  else
    countBytes(pattern, rules.cacheLineBytes);
  return pattern;
}

void Profiler::before(Wave &wave) {
  const BoundInstruction &instruction = *wave.instruction;
  running = &wave;
  current = &tallies.of(
      instruction, [&] { return Tally{instruction, classOf(instruction)}; });
  ++current->runs;
  U64 lanes = wave.exec();
  current->counts.activeLanes +=
      lanes == wave.allLanes() ? wave.laneCount : std::popcount(lanes);
}

void Profiler::access(const SeenAccess &seen) {
  if (current->kind == Counts::ScalarMemory)
    return;
  Counts &counts = current->counts;
  for (const Transfer &transfer : seen.transfers) {
    if (transfer.memory == Memory::Scratch) {
      counts.scratchBytes += transfer.size * std::popcount(transfer.lanes);
      continue;
    }
    const Pattern &pattern =
        patternOf(transfer, seen.access.kind == Access::Load);
    counts.ldsConflicts += pattern.conflicts;
    counts.globalBytesUsed += pattern.bytesUsed;
    counts.globalBytesMoved += pattern.bytesMoved;
  }
}

void Profiler::addTo(LaunchReport &report) {
  for (const auto &tally : tallies.entries) {
    if (!tally)
      continue;
    Counts counts = tally->counts;
    counts.instructions[tally->kind] = tally->runs;
    if (llvm::is_contained(
            {Counts::Vector, Counts::Matrix, Counts::VectorMemory, Counts::Lds},
            tally->kind))
      counts.lanes = tally->runs * dispatch.kernel.config.waveSize;
    else
      counts.activeLanes = 0;
    report.profile.push_back(
        {dispatch.object.placeOf(tally->instruction), counts});
  }
}

std::unique_ptr<Observer> makeProfiler(const Dispatch &dispatch) {
  return std::make_unique<Profiler>(dispatch);
}

} // namespace kiln::emulator
