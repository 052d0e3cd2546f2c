// Finds what in a function depends on where things are: branches, and
// addresses made of s_getpc_b64 and a distance.

#include "Rewrite/MovableCode.h"

using llvm::StringRef;
using namespace llvm::support::endian;

namespace kiln::rewrite {
namespace {

/// The fields of a scalar ALU instruction, which no generation has moved.
struct ScalarOperands {
  explicit ScalarOperands(StringRef bytes)
      : destination(bytes[2] & 0x7F), first(bytes[0]), second(bytes[1]),
        literal(bytes.drop_front(4)) {}

  /// An operand's value, if it is a literal or one of the constants 0 and -1.
  std::optional<int64_t> constant(uint8_t operand) const {
    constexpr uint8_t zero = 128, minusOne = 193, wide = 254, narrow = 255;
    if (operand == narrow && literal.size() == 4)
      return read32le(literal.data());
    if (operand == wide && literal.size() == 8)
      return read64le(literal.data());
    if (operand == zero || operand == minusOne)
      return operand == zero ? 0 : -1;
    return std::nullopt;
  }
  /// The same for a 64-bit operation. Whether a short literal is extended with
  /// its sign depends on the instruction, so only positive ones are trusted.
  std::optional<int64_t> wideLiteral(uint8_t operand) const {
    std::optional<int64_t> value = constant(operand);
    return literal.empty() || (literal.size() == 4 && value > INT32_MAX)
               ? std::nullopt
               : value;
  }
  bool updates(unsigned reg) const {
    return destination == reg && first == reg;
  }

  uint8_t destination, first, second;
  StringRef literal;
};

class Finder {
public:
  Finder(const MovableCode &program, size_t index, InstructionPool &pool)
      : program(program), piece(program.pieces[index]), index(index),
        pool(pool), code(piece.bytes) {}

  /// Each returns whether it found a symbolic form.
  bool followBranch(uint64_t offset);
  bool followLongBranch(uint64_t offset, uint64_t size);
  bool followGetPc(uint64_t offset, const Instruction &getPc);

  std::map<uint64_t, Reference> found;
  /// The literals and branch distances among them, as offset and size.
  std::vector<std::pair<uint64_t, uint64_t>> fields;

private:
  struct Step {
    uint64_t offset;
    Instruction::Kind kind;
    ScalarOperands operands;
  };
  std::optional<Step> nextWrite(uint64_t offset, const isa::Registers &pair);
  std::optional<Place> locate(uint64_t pc, int64_t distance) const;
  void addLiteral(const Step &step, const Reference &reference);

  const MovableCode &program;
  const Piece &piece;
  size_t index;
  InstructionPool &pool;
  StringRef code;
};

} // namespace

std::optional<Place> Finder::locate(uint64_t pc, int64_t distance) const {
  uint64_t offset = pc + distance;
  std::optional<Place> place = program.locate(piece.address + offset);
  // A branch to unreachable code can aim at the very end of its function. The
  // next one may start there, but nothing calls a kernel.
  if (offset == piece.size && (!place || program.pieces[place->piece].isKernel))
    return Place{index, static_cast<int64_t>(offset)};
  return place;
}

void Finder::addLiteral(const Step &step, const Reference &reference) {
  if (step.operands.literal.empty())
    return;
  found[step.offset] = reference;
  fields.emplace_back(step.offset + 4, step.operands.literal.size());
}

bool Finder::followBranch(uint64_t offset) {
  auto words = static_cast<int16_t>(read16le(code.data() + offset));
  std::optional<Place> target = locate(offset + 4, words * 4);
  if (!target || program.pieces[target->piece].section != piece.section)
    return false;
  found[offset] = {Reference::Branch, target};
  fields.emplace_back(offset, sizeof words);
  return true;
}

bool Finder::followLongBranch(uint64_t offset, uint64_t size) {
  ScalarOperands operands(code.substr(offset, size));
  std::optional<int64_t> distance = operands.wideLiteral(operands.first);
  std::optional<Place> target =
      distance ? locate(offset + size, *distance) : std::nullopt;
  if (!target || program.pieces[target->piece].section != piece.section)
    return false;
  addLiteral({offset, Instruction::AddToPc, operands},
             {Reference::LongBranch, target, offset + size});
  return true;
}

/// The next instruction that changes `pair`, if control comes straight to it.
std::optional<Finder::Step> Finder::nextWrite(uint64_t offset,
                                              const isa::Registers &pair) {
  // Bounds the time for a file that is nothing but s_getpc_b64.
  constexpr uint64_t reach = 4096;
  uint64_t limit = std::min<uint64_t>(code.size(), offset + reach);
  while (offset + 4 <= limit) {
    const Instruction &next = pool.decode(code.substr(offset));
    if (llvm::is_contained({Instruction::Unknown, Instruction::Branch,
                            Instruction::Jump, Instruction::End,
                            Instruction::AddToPc},
                           next.kind))
      break;
    ScalarOperands operands(code.substr(offset, next.size));
    // gfx12 has to extend the sign of the 48-bit address first.
    bool keepsAddress = next.kind == Instruction::SignExtend &&
                        operands.updates(operands.first | 1);
    if (next.touches(Use::Write, pair) && !keepsAddress)
      return Step{offset, next.kind, operands};
    offset += next.size;
  }
  return std::nullopt;
}

bool Finder::followGetPc(uint64_t offset, const Instruction &getPc) {
  std::optional<isa::Registers> result = getPc.first(Use::Write);
  if (!result)
    return false;
  const isa::Registers &pair = *result;
  uint64_t pc = offset + 4;
  unsigned reg = ScalarOperands(code.substr(offset, 4)).destination;
  std::optional<Step> low = nextWrite(pc, pair);
  if (!low || !low->operands.updates(reg) || low->operands.literal.empty())
    return false;
  if (low->kind == Instruction::Add64) {
    auto distance = low->operands.wideLiteral(low->operands.second);
    auto target = distance ? locate(pc, *distance) : std::nullopt;
    bool isWide = low->operands.literal.size() == 8;
    if (target)
      addLiteral(*low,
                 {isWide ? Reference::Whole : Reference::Low, target, pc});
    return target.has_value();
  }

  std::optional<Step> high = nextWrite(low->offset + 8, pair);
  if (!high || !high->operands.updates(reg + 1))
    return false;
  std::optional<int64_t> lower = low->operands.constant(low->operands.second);
  std::optional<int64_t> upper = high->operands.constant(high->operands.second);
  bool adds =
      low->kind == Instruction::Add && high->kind == Instruction::AddCarry;
  bool subtracts = low->kind == Instruction::Subtract &&
                   high->kind == Instruction::SubtractBorrow && upper == 0;
  if (!lower || !upper || (!adds && !subtracts))
    return false;
  auto distance = static_cast<int64_t>(llvm::Make_64(*upper, *lower));
  std::optional<Place> target = locate(pc, adds ? distance : -distance);
  if (!target ||
      (subtracts && program.pieces[target->piece].section != piece.section))
    return false;
  addLiteral(*low, {adds ? Reference::Low : Reference::Backward, target, pc});
  if (adds)
    addLiteral(*high, {Reference::High, target, pc});
  return true;
}

void findReferences(MovableCode &program, size_t index, InstructionPool &pool) {
  Piece &piece = program.pieces[index];
  Finder finder(program, index, pool);
  StringRef code = piece.bytes;
  piece.instructions.resize(code.size() / 4);
  for (uint64_t offset = 0; offset + 4 <= code.size();) {
    const Instruction &instruction = pool.decode(code.substr(offset));
    piece.instructions[offset / 4] = &instruction;
    if (instruction.kind == Instruction::Branch)
      piece.hidesAddresses |= !finder.followBranch(offset);
    else if (instruction.kind == Instruction::AddToPc)
      piece.hidesAddresses |=
          !finder.followLongBranch(offset, instruction.size);
    else if (instruction.kind == Instruction::GetPc)
      piece.hidesAddresses |= !finder.followGetPc(offset, instruction);
    else if (instruction.kind == Instruction::Unknown &&
             read32le(code.data() + offset) != 0)
      piece.undecodedWords += instruction.size / 4;
    offset += instruction.size;
  }
  piece.references = std::move(finder.found);
  for (auto [offset, size] : finder.fields)
    std::fill_n(&piece.bytes[offset], size, 0);
}

} // namespace kiln::rewrite
