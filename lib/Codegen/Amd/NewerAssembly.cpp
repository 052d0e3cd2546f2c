#include "Codegen/Amd/NewerAssembly.h"

#include "Support/Diagnostic.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/MC/MCParser/AsmLexer.h"
#include "llvm/Support/LEB128.h"

using llvm::AsmToken;
using llvm::StringRef;
using namespace llvm::dwarf;

namespace kiln {
namespace {

/// A DWARF expression.
class Expression {
public:
  Expression &byte(uint8_t value) {
    bytes.push_back(value);
    return *this;
  }
  Expression &number(uint64_t value) {
    std::array<uint8_t, 10> digits{};
    bytes.insert(bytes.end(), digits.begin(),
                 digits.begin() + llvm::encodeULEB128(value, digits.data()));
    return *this;
  }
  Expression &inRegister(uint64_t reg) {
    return reg < 32 ? byte(DW_OP_reg0 + reg) : byte(DW_OP_regx).number(reg);
  }
  Expression &piece(uint64_t bits) {
    return bits % 8 ? byte(DW_OP_bit_piece).number(bits).number(0)
                    : byte(DW_OP_piece).number(bits / 8);
  }
  Expression &offset(uint64_t distance) {
    return byte(DW_OP_LLVM_user)
        .byte(DW_OP_LLVM_offset_uconst)
        .number(distance);
  }
  /// Of the two places before it, takes each lane from the one that the mask
  /// chooses.
  Expression &byMask(uint64_t laneBits, uint64_t mask, uint64_t maskBits) {
    byte(DW_OP_LLVM_user).byte(DW_OP_LLVM_call_frame_entry_reg).number(mask);
    byte(DW_OP_deref_size).byte(maskBits / 8);
    byte(DW_OP_LLVM_user).byte(DW_OP_LLVM_select_bit_piece);
    return number(laneBits).number(maskBits);
  }

  std::vector<uint8_t> bytes;
};

} // namespace

/// Where the register `operands[0]` is saved, as the directive of that name in
/// LLVM's "DWARF Extensions For Heterogeneous Debugging" says it.
static std::optional<Expression> placeOf(StringRef directive,
                                         llvm::ArrayRef<uint64_t> operands) {
  Expression place;
  bool hasFive = operands.size() == 5;
  if (directive == "register_pair" && hasFive)
    return place.inRegister(operands[1])
        .piece(operands[2])
        .inRegister(operands[3])
        .piece(operands[4]);
  if (directive == "vector_offset" && hasFive)
    return place.inRegister(operands[0])
        .byte(DW_OP_swap)
        .offset(operands[4])
        .byMask(operands[1], operands[2], operands[3]);
  if (directive == "vector_register_mask" && hasFive)
    return place.inRegister(operands[0])
        .inRegister(operands[1])
        .byMask(operands[2], operands[3], operands[4]);
  if (directive != "vector_registers" || operands.size() % 3 != 1 ||
      operands.size() == 1)
    return std::nullopt;
  // Each lane is a register, a number and a size.
  if (operands.size() == 4 && operands[3] % 8 == 0)
    return place.inRegister(operands[1]).offset(operands[2] * operands[3] / 8);
  for (auto lane = operands.drop_front(); !lane.empty();
       lane = lane.drop_front(3))
    place.inRegister(lane[0])
        .byte(DW_OP_bit_piece)
        .number(lane[2])
        .number(lane[1] * lane[2]);
  return place;
}

/// Takes the numbers after the directive, up to the end of its statement.
static std::optional<std::string> escapeFor(StringRef directive,
                                            llvm::AsmLexer &lexer) {
  std::vector<uint64_t> operands;
  while (true) {
    bool isNegative = lexer.Lex().is(AsmToken::Minus);
    if (isNegative)
      lexer.Lex();
    if (lexer.isNot(AsmToken::Integer))
      return std::nullopt;
    uint64_t value = lexer.getTok().getIntVal();
    operands.push_back(isNegative ? -value : value);
    if (lexer.peekTok().isNot(AsmToken::Comma))
      break;
    lexer.Lex();
  }
  std::optional<Expression> place = placeOf(directive, operands);
  if (!place)
    return std::nullopt;
  Expression rule;
  rule.byte(DW_CFA_expression).number(operands[0]).number(place->bytes.size());
  llvm::append_range(rule.bytes, place->bytes);
  auto inDigits = [](uint8_t byte) { return std::to_string(byte); };
  return ".cfi_escape " +
         llvm::join(llvm::map_range(rule.bytes, inDigits), ", ");
}

/// Takes the argument of instprefsize, the size of a kernel's code. The result
/// is its number of 128-byte lines, as far as the descriptor's field goes.
static std::optional<std::string> prefetchSizeFor(llvm::AsmLexer &lexer,
                                                  unsigned generation) {
  if (lexer.peekTok().isNot(AsmToken::LParen))
    return std::nullopt;
  const char *start = lexer.Lex().getLoc().getPointer();
  for (unsigned depth = 1; depth > 0;) {
    const AsmToken &token = lexer.Lex();
    if (token.is(AsmToken::EndOfStatement) || token.is(AsmToken::Eof))
      return std::nullopt;
    depth += token.is(AsmToken::LParen) - token.is(AsmToken::RParen);
  }
  StringRef size(start, lexer.getTok().getEndLoc().getPointer() - start);
  // There is no min.
  return text("({0}-max({0}-({1}+127)/128, 0))", generation < 12 ? 63 : 255,
              size);
}

std::string respellAssembly(StringRef source, const llvm::MCAsmInfo &syntax,
                            unsigned generation) {
  // The lexer needs a NUL at the end.
  std::string original = source.str();
  if (!source.contains("instprefsize") && !source.contains(".cfi_llvm_"))
    return original;
  llvm::AsmLexer lexer(syntax);
  lexer.setBuffer(original);
  std::string result;
  const char *copied = original.data();
  while (lexer.Lex().isNot(AsmToken::Eof)) {
    StringRef word = lexer.getTok().getString();
    const char *start = word.data();
    std::optional<std::string> instead;
    if (lexer.is(AsmToken::Identifier) && word == "instprefsize")
      instead = prefetchSizeFor(lexer, generation);
    else if (lexer.is(AsmToken::Identifier) && word.consume_front(".cfi_llvm_"))
      instead = escapeFor(word, lexer);
    if (!instead)
      continue;
    result.append(copied, start) += *instead;
    copied = lexer.getTok().getEndLoc().getPointer();
  }
  return result + copied;
}

bool isNewerAssembly(StringRef source) {
  // From LLVM 23 on, the symbols for a function's registers are local.
  return source.contains("instprefsize(") || source.contains(".cfi_llvm_") ||
         source.split(".num_vgpr,")
             .first.rsplit('\n')
             .second.contains(".set .L");
}

bool namesHalves(StringRef source) {
  for (size_t dot = source.find('.', 1); dot != StringRef::npos;
       dot = source.find('.', dot + 1)) {
    StringRef suffix = source.substr(dot + 1).take_while(
        [](char letter) { return llvm::isAlnum(letter) || letter == '_'; });
    StringRef before = source.take_front(dot).rtrim("0123456789");
    if ((suffix == "l" || suffix == "h") &&
        (before.ends_with("v") || before.ends_with("]")))
      return true;
  }
  return false;
}

} // namespace kiln
