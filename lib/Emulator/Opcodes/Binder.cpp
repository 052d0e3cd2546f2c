#include "Emulator/Opcodes/Binder.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using llvm::StringRef;

namespace kiln::emulator {

static U64 realAs(Type type, double real) {
  if (type == Type::F16 || type == Type::F16Pair)
    return doubleToHalf(real);
  if (bitsOf(type) < 64)
    return toBits(float(real));
  // The hardware's 1 / (2 pi) is not the nearest double.
  constexpr U64 inverseTwoPi = 0x3fc45f306dc9c882;
  return real > 0 && real < 0.5 ? inverseTwoPi : toBits(real);
}

static bool unwrap(StringRef &word, StringRef open, StringRef close) {
  if (!word.starts_with(open) || !word.drop_front().ends_with(close))
    return false;
  word = word.drop_front(open.size()).drop_back(close.size());
  return true;
}

static Operand valueOf(StringRef word) {
  constexpr U64 shared = U64(sharedAperture) << 32;
  constexpr U64 scratch = U64(privateAperture) << 32;
  unwrap(word, "lit(", ")");
  if (U32 bits; word.starts_with("0x") && !word.getAsInteger(0, bits))
    return {.kind = Operand::Literal, .value = bits};
  if (I64 number; !word.getAsInteger(0, number))
    return Operand::constant(number);
  if (U64 bits; !word.getAsInteger(0, bits))
    return Operand::constant(bits);
  if (double real; !word.getAsDouble(real))
    return {.kind = Operand::Real, .value = toBits(real)};
  return llvm::StringSwitch<Operand>(word)
      .Case("off", Operand())
      .Case("null", Operand::constant(0))
      .Case("src_shared_base", Operand::constant(shared))
      .Case("src_shared_limit", Operand::constant(shared | UINT32_MAX))
      .Case("src_private_base", Operand::constant(scratch))
      .Case("src_private_limit", Operand::constant(scratch | UINT32_MAX))
      .Default({.kind = Operand::Unknown});
}

/// The text gives an operand's modifiers, and picks among the decoded
/// instruction's registers. So an opcode gets none that `Isa` does not know of.
Operand Binder::resolve(StringRef word) const {
  bool signExtended = unwrap(word, "sext(", ")");
  bool isNumber = word.size() > 1 && llvm::isDigit(word[1]);
  bool negated =
      unwrap(word, "neg(", ")") || (!isNumber && word.consume_front("-"));
  bool absolute = unwrap(word, "|", "|");
  const auto &uses = instruction.decoded.uses;
  const isa::Use *named = llvm::find_if(uses, [&](const isa::Use &use) {
    return use.registers.name() == word && !use.registers.is(sgpr::xnackMask);
  });
  Operand operand = named == uses.end() ? valueOf(word)
                                        : Operand::of(named->registers, config);
  operand.signExtended = signExtended;
  operand.negated = negated;
  operand.absolute = absolute;
  return operand;
}

Operand Binder::take(Type type) {
  if (operandsLeft() == 0) {
    refuse("this form of " + mnemonic());
    return {};
  }
  StringRef word = statement.operands[taken++];
  Operand operand = resolve(word);
  // Chips disagree on which half an inline bf16 constant is in.
  if (operand.kind == Operand::Unknown ||
      (operand.kind == Operand::Real && type == Type::Bf16Pair))
    refuseLastOperand();
  if (operand.kind == Operand::Real)
    operand.value = realAs(type, fromBits<double>(operand.value));
  if (operand.kind == Operand::Literal && type == Type::F64)
    operand.value <<= 32;
  if (operand.kind == Operand::Literal && type == Type::I64)
    operand.value = I64(I32(operand.value));
  // Chips disagree on what an aperture is as 32 bits.
  if (word.starts_with("src_") && operand.kind == Operand::Constant &&
      bitsOf(type) < 64)
    refuseLastOperand();
  if (operand.kind == Operand::Real || operand.kind == Operand::Literal)
    operand.kind = Operand::Constant;
  return operand;
}

void Binder::refuseLastOperand() {
  if (taken > 0)
    refuse("the operand " + statement.operands[taken - 1] + " here");
}

Operand Binder::plain(Operand operand) {
  if (operand.negated || operand.absolute || operand.signExtended ||
      operand.part != isa::Whole)
    refuseLastOperand();
  return operand;
}

Operand Binder::requireVector(Operand operand, unsigned count) {
  if (operand.kind != Operand::Vector || operand.count != count)
    refuseLastOperand();
  return operand;
}

Operand Binder::read(Type type) {
  Operand operand = plain(take(type));
  // Another operand may be a part of the same register.
  return narrow({operand}, operand);
}

Operand Binder::readScalar(Type type) {
  Operand operand = read(type);
  if (operand.kind == Operand::Vector)
    refuseLastOperand();
  return operand;
}

Operand Binder::readVector(unsigned count) {
  return requireVector(read(), count);
}

Operand Binder::writeScalar() {
  Operand operand = plain(take());
  if (operand.kind == Operand::Constant && operand.value == 0)
    return Operand::scalar(sgpr::discard);
  if (operand.kind != Operand::Scalar || operand.index == sgpr::scc)
    refuseLastOperand();
  return operand;
}

Operand Binder::writeVector(unsigned count) {
  return requireVector(plain(take()), count);
}

void Binder::skipAll() {
  taken = statement.operands.size();
  statement.modifiers.clear();
}

Operand Binder::narrow(const RegisterUse &whole, Operand part) {
  narrowed.push_back({whole, part});
  return part;
}

void Binder::absorb(Binder &other) {
  refuse(other.finish());
  llvm::append_range(narrowed, other.narrowed);
}

void Binder::listUses() {
  for (const auto &[registers, access, isImplicit] : instruction.decoded.uses) {
    RegisterUse use{Operand::of(registers, config), access == isa::Use::Write};
    const Operand &used = use.registers;
    if (used.kind == Operand::Vector &&
        (!instruction.choosesRegisters || used.count != 32))
      instruction.vectorRegisters = std::max<unsigned>(
          instruction.vectorRegisters, used.index + used.count);
    // Of the implied registers, code loads only into VCC.
    if (access == isa::Use::Keep || (isImplicit && !registers.is(sgpr::vcc)))
      continue;
    bool isWhole = true;
    for (const auto &[whole, part] : narrowed)
      if (whole.writes == use.writes && whole.registers.kind == used.kind &&
          whole.registers.index == used.index &&
          whole.registers.count == used.count) {
        isWhole = false;
        if (part.kind != Operand::Absent)
          instruction.uses.push_back({part, use.writes});
      }
    if (isWhole)
      instruction.uses.push_back(use);
  }
  // A read makes the clearer report.
  std::ranges::stable_sort(instruction.uses, {}, &RegisterUse::writes);
}

std::optional<StringRef> Binder::word(StringRef name) {
  for (isa::Statement::Modifier &modifier : statement.modifiers)
    if (modifier.name == name) {
      StringRef value = modifier.value;
      statement.modifiers.erase(&modifier);
      return value;
    }
  return std::nullopt;
}

std::optional<int64_t> Binder::number(StringRef name) {
  std::optional<StringRef> value = word(name);
  if (!value)
    return std::nullopt;
  int64_t parsed = 0;
  if (value->getAsInteger(0, parsed))
    refuse("the modifier " + name + ":" + *value);
  return parsed;
}

llvm::SmallVector<unsigned, 8> Binder::list(StringRef name) {
  llvm::SmallVector<unsigned, 8> numbers;
  for (char digit : word(name).value_or(""))
    if (digit >= '0' && digit <= '9')
      numbers.push_back(digit - '0');
  return numbers;
}

unsigned Binder::bits(StringRef name, unsigned otherwise) {
  llvm::SmallVector<unsigned, 8> digits = list(name);
  unsigned result = digits.empty() ? otherwise : 0;
  for (auto [position, digit] : llvm::enumerate(digits))
    result |= digit << position;
  return result;
}

void Binder::refuse(const llvm::Twine &what) {
  if (refusal.empty())
    refusal = what.str();
}

std::string Binder::finish() {
  if (operandsLeft())
    refuse("the operand " + statement.operands[taken] + " here");
  if (!statement.modifiers.empty())
    refuse("the modifier " + statement.modifiers[0].name + " on " + mnemonic());
  return refusal;
}

} // namespace kiln::emulator
