// The counters are those of "Data Dependency Resolution" in AMD's instruction
// set manuals, and of LLVM's SIInsertWaitcnts.cpp.

#include "Isa/ChipRules.h"

namespace kiln::isa {

constexpr Events images = Sample | RayIntersection;
constexpr Events shared = SharedAccess | FlatSharedAccess;
constexpr Events scalar = ScalarAccess | Message;

constexpr Counter gfx9Counters[] = {
    {"vmcnt", 63, VectorLoad | VectorStore | images, NoEvent, {0, 4}, {14, 2}},
    {"lgkmcnt", 15, shared | scalar, FlatSharedAccess | scalar, {8, 4}},
    {"expcnt", 7, Exported, NoEvent, {4, 3}}};
constexpr Counter gfx10Counters[] = {
    {"vmcnt", 63, VectorLoad | images, NoEvent, {0, 4}, {14, 2}},
    {"lgkmcnt", 63, shared | scalar, scalar, {8, 6}},
    {"expcnt", 7, Exported, NoEvent, {4, 3}},
    {"vscnt", 63, VectorStore}};
constexpr Counter gfx11Counters[] = {
    {"vmcnt", 63, VectorLoad | images, NoEvent, {10, 6}},
    {"lgkmcnt", 63, shared | scalar, scalar, {4, 6}},
    {"expcnt", 7, Exported, NoEvent, {0, 3}},
    {"vscnt", 63, VectorStore}};
constexpr Counter gfx12Counters[] = {
    {"loadcnt", 63, VectorLoad}, {"storecnt", 63, VectorStore},
    {"dscnt", 63, shared},       {"kmcnt", 31, scalar, scalar},
    {"samplecnt", 63, Sample},   {"bvhcnt", 7, RayIntersection},
    {"expcnt", 7, Exported}};

constexpr Dialect gcn{
    .formatBits = 0xf << 15, .permuteSpan = 64, .placeRegisters = {4, 20}};
static constexpr Dialect rdna(uint32_t formatBits, uint8_t releaseMessage) {
  return {.keepsOtherHalf = true,
          .choosesRangeCheck = true,
          .formatBits = formatBits,
          .permuteSpan = 32,
          .numbersWaves = true,
          .placeRegisters = {23, 24},
          .scratchRegisters = 20,
          .cyclesRegister = 29,
          .releaseMessage = releaseMessage};
}
constexpr Dialect rdna1 = rdna(0x7f << 12, 0), rdna3 = rdna(0x3f << 12, 3);
constexpr Dialect rdna4 = [] {
  Dialect dialect = rdna3;
  dialect.permuteSpan = 64;
  dialect.hasLongCycles = true;
  dialect.hasIeeeMode = false;
  dialect.hasIdsInTrapRegisters = true;
  dialect.repeatsFactors = false;
  return dialect;
}();

const ChipRules *ChipRules::of(const Target &target) {
  using namespace hazards;
  constexpr uint8_t ofGfx11 =
      MaskRewrite | PartialForwarding | LoadsOwnAllLanes;
  constexpr MemoryRules shortLines{.cacheLineBytes = 64};
  static const ChipRules rows[] = {
      {{"gfx908"}, gfx9Counters, {gfx9, matrices::gfx908}, gcn, 0, shortLines},
      {{"gfx90a"},
       gfx9Counters,
       {gfx9, matrices::fromGfx90a, matrices::gfx90a},
       gcn},
      {{"gfx942", "gfx9-4-"},
       gfx9Counters,
       {gfx9, fromGfx942, matrices::fromGfx90a, matrices::fromGfx942},
       gcn,
       0,
       {.marksAtomicStores = true, .needsWriteBack = true}},
      {{"gfx950"},
       gfx9Counters,
       {gfx9, fromGfx942, gfx950, matrices::fromGfx90a, matrices::fromGfx942,
        matrices::gfx950},
       gcn,
       0,
       {.banks = banksOfGfx950,
        .marksAtomicStores = true,
        .needsWriteBack = true}},
      {{"gfx9"}, gfx9Counters, {gfx9}, gcn, 0, shortLines},
      {{"gfx101", "gfx10-1-"}, gfx10Counters, {gfx101, permutes}, rdna1},
      {{"gfx103", "gfx10-3-"}, gfx10Counters, {}, rdna1},
      {{"gfx115"}, gfx11Counters, {permutes, fromGfx11}, rdna3, ofGfx11},
      {{"gfx11"}, gfx11Counters, {permutes, fromGfx11, gfx110}, rdna3, ofGfx11},
      {{"gfx120", "gfx12-generic"},
       gfx12Counters,
       {permutes, fromGfx11},
       rdna4,
       SgprRewrite | UnorderedWrites | LoadsOwnAllLanes,
       {.banks = banksOfGfx12, .marksAtomicStores = true}}};
  for (const ChipRules &row : rows)
    for (llvm::StringRef prefix : row.chips)
      if (llvm::StringRef(target.chip()).starts_with(prefix))
        return &row;
  return nullptr;
}

std::vector<const Hazard *> ChipRules::hazardsOf(const Target &target) const {
  std::vector<llvm::ArrayRef<Hazard>> groups = hazards;
  if (target.amd->hasXnack() && target.xnack != false) {
    groups.push_back(hazards::scalarReplay);
    if (target.amd->isaVersion() < 10000)
      groups.push_back(hazards::vectorReplay);
  }
  std::vector<const Hazard *> all;
  for (llvm::ArrayRef<Hazard> group : groups)
    llvm::append_range(all, llvm::make_pointer_range(group));
  return all;
}

Waits ChipRules::waitsOf(const Instruction &instruction) const {
  Waits waits;
  waits.fill(noWait);
  llvm::StringRef opcode = instruction.opcode;
  // A count in a register is not known.
  if (instruction.kind != Instruction::Wait || instruction.first(Use::Read))
    return waits;
  uint32_t operand = instruction.immediate.value_or(0);
  auto field = [&](Counter::Bits bits) {
    return operand >> bits.offset & ((1U << bits.width) - 1);
  };
  // LLVM's suffixes for the encoding are in lower case.
  bool isCombined = opcode.consume_front("S_WAITCNT_") && opcode[0] >= 'a';
  // gfx12 still has the old instruction, but ignores its operand.
  bool waitsForAll = opcode.starts_with("S_WAIT_IDLE") ||
                     (isCombined && !counters[0].low.width);
  for (auto [wait, counter] : llvm::zip(waits, counters)) {
    std::string name = counter.name.upper();
    if (waitsForAll)
      wait = 0;
    else if (isCombined && counter.low.width)
      wait = field(counter.low) | field(counter.high) << counter.low.width;
    else if (opcode.contains(name + "_DSCNT"))
      wait = field({8, 6});
    else if (opcode.contains(name))
      wait = operand & counter.max;
  }
  return waits;
}

std::vector<std::string> ChipRules::spell(const Waits &waits) const {
  std::vector<std::string> lines;
  std::string combined;
  for (auto [count, counter] : llvm::zip(waits, counters)) {
    if (count == noWait)
      continue;
    if (counter.low.width)
      combined += text(" {0}({1})", counter.name, count);
    else
      lines.push_back(text(counters[0].low.width ? "s_waitcnt_{0} null, {1}"
                                                 : "s_wait_{0} {1}",
                           counter.name, count));
  }
  if (!combined.empty())
    lines.push_back("s_waitcnt" + combined);
  return lines;
}

} // namespace kiln::isa
