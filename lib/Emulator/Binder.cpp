#include "Emulator/Binder.h"

#include "llvm/ADT/STLExtras.h"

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

Operand Binder::take(Type type) {
  if (operandsLeft() == 0) {
    refuse("this form of " + mnemonic());
    return {};
  }
  StringRef word = statement.operands[taken++];
  Operand operand = parseOperand(word, isa);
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
      operand.part != Operand::Whole)
    refuseLastOperand();
  return operand;
}

Operand Binder::requireVector(Operand operand, unsigned count) {
  if (operand.kind != Operand::Vector || operand.count != count)
    refuseLastOperand();
  return operand;
}

Operand Binder::read(Type type) { return reads(plain(take(type))); }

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
  return writes(operand);
}

Operand Binder::writeVector(unsigned count) {
  return writes(requireVector(plain(take()), count));
}

void Binder::skipAll() {
  taken = statement.operands.size();
  statement.modifiers.clear();
}

Operand Binder::allocates(Operand operand) {
  if (operand.kind == Operand::Vector)
    instruction.vectorRegisters = std::max<unsigned>(
        instruction.vectorRegisters, operand.index + operand.count);
  else if (operand.index + operand.count > sgpr::count)
    refuseLastOperand();
  return operand;
}

void Binder::record(Operand operand, bool writes) {
  if (operand.kind != Operand::Scalar && operand.kind != Operand::Vector)
    return;
  allocates(operand);
  // Reads come first, since they make the clearer report.
  auto &uses = instruction.uses;
  uses.insert(writes
                  ? uses.end()
                  : llvm::find_if(uses, [](auto &use) { return use.writes; }),
              {operand, writes});
}

Operand Binder::reads(Operand operand) {
  record(operand, false);
  return operand;
}

Operand Binder::writes(Operand operand) {
  record(operand, true);
  return operand;
}

std::optional<StringRef> Binder::word(StringRef name) {
  for (Statement::Modifier &modifier : statement.modifiers)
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
