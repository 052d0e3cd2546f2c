// An instruction runs on a made-up wave, and again with other values in some
// registers. It may change only what it is said to write, and the outcome may
// depend only on what it is said to read. The converse is asked of each opcode
// and not of each instruction, since `v_and_b32 v0, 0, v1` has no use for v1.

#include "Comparisons.h"
#include "Emulator/Wave.h"
#include "Isa/Statement.h"

#include <random>

namespace kiln::emulator {
namespace {

using isa::Unit;
using isa::Use;

/// Addresses and offsets are made of numbers from here on.
constexpr U32 smallest = 4096;
constexpr size_t globalBytes = 2 << 20, writableBytes = 32 << 10;

/// Random numbers, made once.
const std::vector<U32> &noise() {
  static const std::vector<U32> numbers = [] {
    std::vector<U32> made(globalBytes / 4);
    // NOLINTNEXTLINE(bugprone-random-generator-seed): each run is the same.
    std::ranges::generate(made, std::mt19937());
    return made;
  }();
  return numbers;
}

/// All that an instruction can read or change.
struct State {
  /// A scalar register, or the lanes of a vector one.
  std::span<U32> at(bool isVector, unsigned index) {
    return isVector ? std::span<U32>(vectors[index])
                    : std::span(&scalars[index], 1);
  }
  std::array<U32, sgpr::end> scalars;
  std::vector<Row> vectors;
  std::vector<U32> memory;
  Wave::State flow = Wave::Running;
  U64 jumpTarget = 0;
};

class Trial {
public:
  Trial(const BoundInstruction &instruction, const Config &config,
        unsigned seed);
  /// False if the instruction faulted.
  bool compare(Tally &tally);

private:
  void fill(State &state, bool isVector, unsigned index);
  void pointIntoMemory(const isa::Registers &registers);
  State run(State state) const;
  bool covers(std::initializer_list<Use::Access> accesses, bool isVector,
              unsigned index) const;
  bool haveSameOutcome(State &before, State &after, State &otherBefore,
                       State &otherAfter) const;
  void confirm(const Use &use, State &after);
  template <typename Visit>
  void forEachRegister(Visit visit) const {
    for (unsigned index = 0; index < sgpr::end; ++index)
      visit(false, index);
    for (unsigned index = 0; index < start.vectors.size(); ++index)
      visit(true, index);
  }

  const BoundInstruction &instruction;
  const isa::Instruction &decoded;
  const Config &config;
  unsigned seed;
  size_t nextNoise;
  bool accessesMemory;
  /// The part of memory that the instruction could change.
  std::span<U32> memory;
  State start;
};

struct Memories {
  std::vector<U32> global = noise(), shared = noise(), scratch = noise();
  AddressSpace space{{{addressOf(global.data()), globalBytes}}};
};
Memories &memories() {
  static Memories made;
  return made;
}

/// For each use of each opcode: whether it has been seen, and an example.
std::map<std::string, std::pair<bool, std::string>> &confirmations() {
  static std::map<std::string, std::pair<bool, std::string>> seen;
  return seen;
}

} // namespace

Trial::Trial(const BoundInstruction &instruction, const Config &config,
             unsigned seed)
    : instruction(instruction), decoded(instruction.decoded), config(config),
      seed(seed),
      nextNoise(std::hash<std::string>()(decoded.text) + (1000 * seed)),
      accessesMemory(decoded.events || decoded.opcode.contains("MOVREL")) {
  Memories &all = memories();
  bool isScratch = decoded.opcode.starts_with("SCRATCH");
  if (decoded.unit == Unit::SharedMemory || decoded.opcode.contains("_LDS"))
    memory = std::span(all.shared).first((160 << 10) / 4);
  else if (decoded.unit == Unit::VectorMemory || decoded.unit == Unit::Flat)
    memory = isScratch ? std::span(all.scratch).first((1 << 20) / 4)
                       : std::span(all.global).first(writableBytes / 4);
  start.memory.assign(noise().begin(), noise().begin() + memory.size());
  // With all values alike, comparisons come out equal.
  if (seed == 0)
    llvm::fill(start.memory, smallest);

  start.vectors.resize(instruction.vectorRegisters + 1);
  forEachRegister(
      [&](bool isVector, unsigned index) { fill(start, isVector, index); });
  if (seed != 3)
    start.scalars[sgpr::exec] = start.scalars[sgpr::exec + 1] = ~0U;
  start.scalars[sgpr::mode] = 0xf0;
  if (!accessesMemory)
    return;
  start.scalars[sgpr::m0] = 0;
  // Data may overlap an address, so each gets its turn to be the last.
  llvm::SmallVector<Use> uses(decoded.uses);
  if (seed % 2)
    std::ranges::reverse(uses);
  for (const Use &use : uses)
    if (use.access == Use::Read && !use.isImplicit)
      pointIntoMemory(use.registers);
  U64 scratch = addressOf(all.scratch.data());
  std::memcpy(&start.scalars[sgpr::flatScratch], &scratch, sizeof scratch);
}

void Trial::fill(State &state, bool isVector, unsigned index) {
  std::span<U32> values = state.at(isVector, index);
  nextNoise = (nextNoise + 67) % (noise().size() - maxLanes);
  std::copy_n(&noise()[nextNoise], values.size(), values.begin());
  if (seed == 0 && &state == &start)
    llvm::fill(values, accessesMemory ? smallest : 0);
  else if (accessesMemory)
    for (U32 &value : values)
      value = smallest + (value & 0x3f0);
  // Floats near 1 show in a sum, where those of any size do not.
  else if (seed == 2)
    for (U32 &value : values)
      value = (value & 0x83ff83ff) | 0x3c003c00;
  if (!isVector && index == sgpr::scc)
    values[0] = noise()[nextNoise] & 1;
  if (!isVector && index == sgpr::mode)
    values[0] = noise()[nextNoise] & 0xff;
}

void Trial::pointIntoMemory(const isa::Registers &registers) {
  Operand operand = Operand::of(registers, config);
  bool isVector = operand.kind == Operand::Vector;
  bool isResource = !isVector && operand.count == 4;
  U64 address = addressOf(memories().global.data()) + smallest;
  // A raw buffer, whose range is checked in bytes.
  std::array<U32, 4> words = {U32(address), U32(address >> 32), writableBytes,
                              3U << 28 | 1U << 17};
  if (operand.count == 1)
    fill(start, isVector, operand.index);
  else if (operand.count == 2 || isResource)
    for (unsigned part = 0; part < operand.count; ++part)
      llvm::fill(start.at(isVector, operand.index + part), words[part]);
}

State Trial::run(State state) const {
  Memories &all = memories();
  auto bytesOf = [](std::vector<U32> &words) {
    return std::span(reinterpret_cast<char *>(words.data()), 4 * words.size());
  };
  Barrier barrier{.live = 1};
  Wave wave{.laneCount = config.waveSize,
            .mode = state.scalars[sgpr::mode],
            .instruction = &instruction,
            .vectors = state.vectors,
            .barrier = &barrier,
            .global = &all.space,
            .shared = bytesOf(all.shared),
            .scratch = bytesOf(all.scratch)};
  wave.pending.reset(config);
  llvm::copy(state.scalars, wave.scalars.begin());
  llvm::copy(state.memory, memory.begin());
  instruction.action(wave);
  std::copy_n(wave.scalars.begin(), sgpr::end, state.scalars.begin());
  llvm::copy(memory, state.memory.begin());
  state.scalars[sgpr::mode] = wave.mode;
  state.flow = wave.state;
  state.jumpTarget = wave.jumpTarget;
  return state;
}

bool Trial::covers(std::initializer_list<Use::Access> accesses, bool isVector,
                   unsigned index) const {
  for (const Use &use : decoded.uses) {
    Operand operand = Operand::of(use.registers, config);
    if (index - operand.index < operand.count &&
        (operand.kind == Operand::Vector) == isVector &&
        llvm::is_contained(accesses, use.access))
      return true;
  }
  return false;
}

/// Each byte of a result is the same in both runs, or as it was in both.
bool Trial::haveSameOutcome(State &before, State &after, State &otherBefore,
                            State &otherAfter) const {
  bool same = after.flow == otherAfter.flow &&
              after.memory == otherAfter.memory &&
              after.jumpTarget == otherAfter.jumpTarget;
  for (const Use &use : decoded.uses) {
    Operand operand = Operand::of(use.registers, config);
    for (unsigned part = 0; use.access == Use::Write && part < operand.count;
         ++part) {
      auto bytes = [&](State &state) {
        return std::as_bytes(
            state.at(operand.kind == Operand::Vector, operand.index + part));
      };
      for (auto [old, now, otherOld, otherNow] :
           llvm::zip(bytes(before), bytes(after), bytes(otherBefore),
                     bytes(otherAfter)))
        same &= now == otherNow || (now == old && otherNow == otherOld);
    }
  }
  return same;
}

/// A random one, and those for which a comparison may come out otherwise.
static std::vector<std::optional<U32>>
telltaleValues(const isa::Instruction &decoded) {
  std::vector<std::optional<U32>> values = {std::nullopt, 0, ~0U, 0x7ff00000};
  for (llvm::StringRef word : isa::parseStatement(decoded.text).operands)
    if (U32 value = 0; !word.getAsInteger(0, value))
      values.emplace_back(value);
  return values;
}

void Trial::confirm(const Use &use, State &after) {
  const isa::Registers &registers = use.registers;
  auto &[isSeen, example] = confirmations()[text(
      "{0} {1} {2}", decoded.opcode,
      use.access == Use::Write ? "writes" : "reads",
      use.isImplicit ? registers.name()
                     : text("use {0}", &use - decoded.uses.data()))];
  if (isSeen)
    return;
  example = decoded.text;
  Operand operand = Operand::of(registers, config);
  bool isVector = operand.kind == Operand::Vector;
  for (std::optional<U32> value : telltaleValues(decoded))
    for (unsigned index = operand.index; index < operand.index + operand.count;
         ++index) {
      State other = start;
      fill(other, isVector, index);
      if (value)
        llvm::fill(other.at(isVector, index), *value);
      State otherAfter = run(other);
      auto differs = [&](State &left, State &right) {
        return !llvm::equal(left.at(isVector, index),
                            right.at(isVector, index));
      };
      isSeen |= use.access == Use::Write
                    ? differs(other, otherAfter)
                    : !haveSameOutcome(start, after, other, otherAfter) ||
                          (decoded.touches(Use::Write, registers) &&
                           differs(after, otherAfter));
    }
}

bool Trial::compare(Tally &tally) {
  State after = run(start), other = start;
  if (after.flow == Wave::Faulted)
    return false;
  forEachRegister([&](bool isVector, unsigned index) {
    if (!llvm::equal(start.at(isVector, index), after.at(isVector, index)) &&
        !covers({Use::Write}, isVector, index))
      tally.add("wrong: " + decoded.opcode.str() + " writes more",
                text("{0}: register {1}", decoded.text, index));
    if (!covers({Use::Read}, isVector, index))
      fill(other, isVector, index);
  });
  State otherAfter = run(other);
  if (!haveSameOutcome(start, after, other, otherAfter))
    tally.add("wrong: " + decoded.opcode.str() + " reads more", decoded.text);
  for (const Use &use : decoded.uses)
    if (use.access != Use::Keep)
      confirm(use, after);
  return true;
}

void compareWithEmulator(const BoundInstruction &instruction,
                         const Config &config, Tally &tally) {
  bool ran = false;
  for (unsigned seed = 0; seed < 4; ++seed)
    ran |= Trial(instruction, config, seed).compare(tally);
  tally.add(ran ? "distinct instructions compared"
                : "always faults: " + instruction.decoded.opcode.str(),
            instruction.decoded.text);
}

void addUnconfirmedUses(Tally &tally) {
  for (const auto &[use, entry] : confirmations())
    tally.add(entry.first ? "uses confirmed" : "not confirmed: " + use,
              entry.second);
}

} // namespace kiln::emulator
