#include "Emulator/Checks/Unwritten/Poison.h"

#include "Isa/Statement.h"

namespace kiln::emulator {

using isa::Use;

template <typename Visit>
static void forEachRegister(const Operand &registers, Visit visit) {
  for (unsigned index = 0; index < registers.count; ++index)
    visit(
        Operand{.kind = registers.kind, .index = U16(registers.index + index)});
}

/// The lanes of a vector register, or a scalar one.
template <typename AnyWave>
static auto wordsOf(AnyWave &wave, const Operand &one) {
  return one.kind == Operand::Vector
             ? std::span(wave.vectors[one.index].data(), wave.laneCount)
             : std::span(const_cast<U32 *>(&wave.scalars[one.index]), 1);
}

void PoisonedRegisters::clear() {
  if (std::exchange(count, 0) == 0)
    return;
  storage->origins = {};
  storage->wave.scalars = {};
  llvm::fill(storage->rows, Row{});
}

PoisonedRegisters::Origin
PoisonedRegisters::originOf(const Operand &registers) const {
  if (!any() ||
      (registers.kind != Operand::Vector && registers.kind != Operand::Scalar))
    return 0;
  for (size_t index = 0; index < registers.count; ++index)
    if (Origin origin = storage->origins[placeOf(registers) + index])
      return origin;
  return 0;
}

U64 PoisonedRegisters::lanesOf(const Operand &registers,
                               unsigned laneCount) const {
  if (!originOf(registers))
    return 0;
  if (registers.kind == Operand::Scalar)
    return lowBits(laneCount);
  U64 lanes = 0;
  for (size_t index = 0; index < registers.count; ++index)
    lanes |= collectMask(storage->rows[registers.index + index], laneCount);
  return lanes;
}

Wave &PoisonedRegisters::masks(const Wave &real) {
  if (!storage) {
    storage = std::make_unique<Storage>();
    storage->rows.resize(real.vectors.size(), Row{});
    storage->wave.vectors = storage->rows;
    storage->wave.laneCount = real.laneCount;
  }
  storage->wave.write(Operand::scalar(sgpr::exec, 2), real.exec());
  return storage->wave;
}

void PoisonedRegisters::settle(const Operand &registers, Origin origin) {
  forEachRegister(registers, [&](const Operand &one) {
    Origin &own = storage->origins[placeOf(one)];
    count -= own != 0;
    bool isExec =
        one.kind == Operand::Scalar && one.index / 2 == sgpr::exec / 2;
    if (isExec || llvm::all_of(wordsOf(storage->wave, one),
                               [](U32 mask) { return mask == 0; }))
      own = 0;
    else if (origin)
      own = origin;
    count += own != 0;
  });
}

/// What to try in the poisoned bits. As floats these are zero, a NaN, both ends
/// of the range, and one as a half.
constexpr U32 fillings[] = {0, ~0U, 0x7f7f7b7f, 0xff7ffb80, 0x3c003c01};

/// An equality holds only if the poisoned bits are those of the other side.
static llvm::SmallVector<Row, 4> otherSides(const Wave &real,
                                            llvm::ArrayRef<Operand> touched) {
  const isa::Instruction &decoded = real.instruction->decoded;
  llvm::SmallVector<Row, 4> rows;
  if (!decoded.isNamed("_CMP"))
    return rows;
  for (const Operand &one : touched) {
    Row &row = rows.emplace_back();
    for (unsigned lane = 0; lane < real.laneCount; ++lane)
      row[lane] = real.readLane(one, lane);
  }
  for (llvm::StringRef word : isa::parseStatement(decoded.text).operands) {
    if (I64 number = 0; !word.getAsInteger(0, number))
      rows.emplace_back().fill(number);
    else if (double number = 0; !word.getAsDouble(number))
      rows.emplace_back().fill(toBits(float(number)));
  }
  return rows;
}

/// Sets the masks of `touched`. True if the way on depends on poison.
bool PoisonedRegisters::probe(const Wave &real, const Config &config,
                              const Touched &touched) {
  thread_local std::vector<Row> rows(maxVectorRegisters);
  thread_local Wave side;
  Wave &poison = masks(real);
  side.laneCount = real.laneCount;
  side.vectors = std::span(rows).first(real.vectors.size());
  side.instruction = real.instruction;
  side.loadAddress = real.loadAddress;
  auto run = [&](const Row *filling) {
    side.state = Wave::Running;
    side.jumpTarget = 0;
    side.mode = real.mode;
    side.scalars = real.scalars;
    side.pending.reset(config);
    for (const Operand &one : touched) {
      std::span words = wordsOf(side, one), masks = wordsOf(poison, one);
      llvm::copy(wordsOf(real, one), words.begin());
      if (filling && storage->origins[placeOf(one)])
        for (auto [word, mask, bits] : llvm::zip(words, masks, *filling))
          word = (word & ~mask) | (bits & mask);
    }
    real.instruction->action(side);
    return std::pair(side.jumpTarget, side.exec());
  };

  auto way = run(nullptr);
  llvm::SmallVector<Row, 8> results(touched.size());
  llvm::SmallVector<Row, 8> differences(touched.size(), Row{});
  for (auto [one, result] : llvm::zip(touched, results))
    llvm::copy(wordsOf(side, one), result.begin());
  llvm::SmallVector<Row, 4> trials = otherSides(real, touched);
  for (U32 bits : fillings)
    trials.emplace_back().fill(bits);
  bool steers = false;
  for (const Row &trial : trials) {
    steers |= run(&trial) != way;
    for (auto [one, result, all] : llvm::zip(touched, results, differences))
      for (auto [word, first, mask] :
           llvm::zip(wordsOf(side, one), result, all))
        mask |= word ^ first;
  }
  for (auto [one, all] : llvm::zip(touched, differences)) {
    std::span masks = wordsOf(poison, one);
    std::copy_n(all.begin(), masks.size(), masks.begin());
  }
  return steers;
}

PoisonedRegisters::Origin PoisonedRegisters::follow(const Wave &real,
                                                    const Config &config) {
  const isa::Instruction &decoded = real.instruction->decoded;
  bool mayTouchAny =
      decoded.indexesRegisters || real.mode & mode::indexRegisters;
  auto registersOf = [&](const Use &use) {
    return Operand::of(use.registers, config);
  };
  Origin origin = 0;
  bool isInvolved = mayTouchAny;
  for (const Use &use : decoded.uses)
    if (Origin own = originOf(registersOf(use))) {
      isInvolved = true;
      if (use.access == Use::Read && !origin)
        origin = own;
    }
  if (!isInvolved)
    return 0;

  Touched touched;
  auto add = [&](const Operand &one) { touched.push_back(one); };
  for (const Use &use : decoded.uses)
    forEachRegister(registersOf(use), add);
  if (mayTouchAny) {
    forEachRegister(Operand::scalar(0, sgpr::numbered), add);
    forEachRegister(
        {.kind = Operand::Vector, .count = U16(real.vectors.size())}, add);
    for (const Operand &one : touched)
      origin = origin ? origin : originOf(one);
  }
  bool steers = false;
  // What the scalar unit does besides computing must not be done twice.
  if (origin || decoded.unit != isa::Unit::Scalar)
    steers = probe(real, config, touched);
  else
    for (const Operand &one : touched)
      wordsOf(masks(real), one)[0] = 0;
  for (const Operand &one : touched) {
    bool isResult = llvm::any_of(decoded.uses, [&](const Use &use) {
      Operand all = registersOf(use);
      return use.access == Use::Write && all.kind == one.kind &&
             unsigned(one.index - all.index) < all.count;
    });
    settle(one, isResult || !originOf(one) ? origin : 0);
  }
  return steers ? origin : 0;
}

} // namespace kiln::emulator
