#include "Emulator/Statement.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <bit>

using llvm::StringRef;

namespace kiln::emulator {

/// Takes text up to a comma or space that no bracket encloses.
static StringRef takeWord(StringRef &line) {
  line = line.ltrim();
  size_t end = 0;
  for (int depth = 0; end < line.size(); ++end) {
    char next = line[end];
    depth += (next == '(' || next == '[') - (next == ')' || next == ']');
    if (depth == 0 && (next == ',' || llvm::isSpace(next)))
      break;
  }
  StringRef word = line.take_front(end);
  line = line.drop_front(end);
  return word;
}

Statement parseStatement(StringRef line) {
  Statement statement{.mnemonic = takeWord(line)};
  for (StringRef suffix : {"_dpp", "_sdwa", "_e32", "_e64"})
    statement.mnemonic.consume_back(suffix);
  while (!line.ltrim().empty()) {
    bool isOperand = statement.operands.empty() || line.consume_front(",");
    StringRef word = takeWord(line);
    if (isOperand)
      statement.operands.push_back(word);
    else
      statement.modifiers.push_back(
          {word.split(':').first, word.split(':').second});
    if (word.empty())
      break;
  }
  return statement;
}

static bool unwrap(StringRef &word, StringRef open, StringRef close) {
  if (!word.starts_with(open) || !word.drop_front().ends_with(close))
    return false;
  word = word.drop_front(open.size()).drop_back(close.size());
  return true;
}

static std::optional<Operand> namedOperand(StringRef word) {
  constexpr uint64_t shared = uint64_t(sharedAperture) << 32;
  constexpr uint64_t scratch = uint64_t(privateAperture) << 32;
  return llvm::StringSwitch<std::optional<Operand>>(word)
      .Case("off", Operand())
      .Case("null", Operand::constant(0))
      .Case("vcc", Operand::scalar(sgpr::vcc, 2))
      .Case("vcc_lo", Operand::scalar(sgpr::vcc))
      .Case("vcc_hi", Operand::scalar(sgpr::vcc + 1))
      .Case("exec", Operand::scalar(sgpr::exec, 2))
      .Case("exec_lo", Operand::scalar(sgpr::exec))
      .Case("exec_hi", Operand::scalar(sgpr::exec + 1))
      .Case("flat_scratch", Operand::scalar(sgpr::flatScratch, 2))
      .Case("flat_scratch_lo", Operand::scalar(sgpr::flatScratch))
      .Case("flat_scratch_hi", Operand::scalar(sgpr::flatScratch + 1))
      .Case("m0", Operand::scalar(sgpr::m0))
      .Case("src_scc", Operand::scalar(sgpr::scc))
      .Case("src_shared_base", Operand::constant(shared))
      .Case("src_shared_limit", Operand::constant(shared | UINT32_MAX))
      .Case("src_private_base", Operand::constant(scratch))
      .Case("src_private_limit", Operand::constant(scratch | UINT32_MAX))
      .Default(std::nullopt);
}

/// "v3", "v3.h", "s[4:7]".
static std::optional<Operand> registerOperand(StringRef word, const Isa &isa) {
  Operand operand{.kind = Operand::Scalar};
  unsigned base = 0;
  if (word.consume_front("ttmp")) {
    base = sgpr::firstTrapTemporary;
  } else if (word.starts_with("v") || word.starts_with("a")) {
    operand.kind = Operand::Vector;
    base = word[0] == 'a' ? isa.firstAccumulator : 0;
    word = word.drop_front();
  } else if (!word.consume_front("s")) {
    return std::nullopt;
  }
  if (word.consume_back(".l"))
    operand.part = Operand::Low;
  else if (word.consume_back(".h"))
    operand.part = Operand::High;
  auto [from, to] =
      unwrap(word, "[", "]") ? word.split(':') : std::pair(word, word);
  uint8_t first = 0;
  uint8_t last = 0;
  if (from.getAsInteger(10, first) || to.getAsInteger(10, last) || last < first)
    return std::nullopt;
  operand.index = base + first;
  operand.count = last - first + 1;
  return operand;
}

static Operand plainOperand(StringRef word, const Isa &isa) {
  if (std::optional<Operand> named = namedOperand(word))
    return *named;
  if (std::optional<Operand> registers = registerOperand(word, isa))
    return *registers;
  unwrap(word, "lit(", ")");
  if (uint32_t bits; word.starts_with("0x") && !word.getAsInteger(0, bits))
    return {.kind = Operand::Literal, .value = bits};
  if (int64_t number; !word.getAsInteger(0, number))
    return Operand::constant(number);
  if (uint64_t bits; !word.getAsInteger(0, bits))
    return Operand::constant(bits);
  if (double real; !word.getAsDouble(real))
    return {.kind = Operand::Real, .value = std::bit_cast<uint64_t>(real)};
  return {.kind = Operand::Unknown};
}

Operand parseOperand(StringRef word, const Isa &isa) {
  bool signExtended = unwrap(word, "sext(", ")");
  bool isNumber = word.size() > 1 && llvm::isDigit(word[1]);
  bool negated =
      unwrap(word, "neg(", ")") || (!isNumber && word.consume_front("-"));
  bool absolute = unwrap(word, "|", "|");
  Operand operand = plainOperand(word, isa);
  operand.signExtended = signExtended;
  operand.negated = negated;
  operand.absolute = absolute;
  return operand;
}

} // namespace kiln::emulator
