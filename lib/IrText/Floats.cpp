// From LLVM 23 on, a decimal constant is rounded to its type, f0x gives any
// type's bits, and infinities and NaNs have names. Before, a decimal had to be
// exact, and each type had a hexadecimal form of its own.

#include "IrText/Respell.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"

using llvm::APFloat;
using llvm::APInt;
using llvm::fltSemantics;

namespace kiln::irtext {

static const fltSemantics *typeNamed(Token token) {
  if (token == "float")
    return &APFloat::IEEEsingle();
  if (token == "half")
    return &APFloat::IEEEhalf();
  if (token == "bfloat")
    return &APFloat::BFloat();
  if (token == "double")
    return &APFloat::IEEEdouble();
  return token == "fp128" ? &APFloat::IEEEquad() : nullptr;
}

static std::string hexDigits(const APInt &bits) {
  return llvm::utohexstr(bits.getZExtValue(), /*LowerCase=*/false,
                         bits.getBitWidth() / 4);
}

static std::string inOldForm(const APFloat &value) {
  const fltSemantics *type = &value.getSemantics();
  APInt bits = value.bitcastToAPInt();
  if (type == &APFloat::IEEEhalf())
    return "0xH" + hexDigits(bits);
  if (type == &APFloat::BFloat())
    return "0xR" + hexDigits(bits);
  if (type == &APFloat::IEEEquad())
    return "0xL" + hexDigits(bits.trunc(64)) +
           hexDigits(bits.extractBits(64, 64));
  if (type == &APFloat::IEEEdouble())
    return "0x" + hexDigits(bits);
  // A float is written as the double of its value. Converting makes a NaN
  // quiet, which has to be undone.
  APInt wide = APFloat(value.convertToDouble()).bitcastToAPInt();
  if (value.isSignaling())
    wide.clearBit(51);
  return "0x" + hexDigits(wide);
}

static std::optional<APFloat> readBits(Token digits, const fltSemantics &type) {
  unsigned width = APFloat::getSizeInBits(type);
  APInt bits;
  if (digits.size() * 4 != width || digits.getAsInteger(16, bits))
    return std::nullopt;
  return APFloat(type, bits.zextOrTrunc(width));
}

/// Takes "0x3F", the bits below the one that makes a NaN quiet.
static std::optional<APFloat> readNan(Token spelled, const fltSemantics &type,
                                      bool quiet, bool negative) {
  APInt payload;
  if (!spelled.consume_front("0x") || spelled.getAsInteger(16, payload) ||
      payload.getActiveBits() > APFloat::semanticsPrecision(type) - 2 ||
      (!quiet && payload.isZero()))
    return std::nullopt;
  return quiet ? APFloat::getQNaN(type, negative, &payload)
               : APFloat::getSNaN(type, negative, &payload);
}

/// Nothing for a number that LLVM 22 reads alike, or that no LLVM takes.
static std::optional<APFloat> readNumber(Token token,
                                         const fltSemantics &type) {
  bool isHexadecimal = token.contains('x');
  APFloat value(type);
  std::optional<APFloat::opStatus> status = llvm::expectedToOptional(
      value.convertFromString(token, APFloat::rmNearestTiesToEven));
  if (!status || (*status & APFloat::opOverflow) ||
      (*status != APFloat::opOK && value.isZero()))
    return std::nullopt;
  bool readsAlike = &type == &APFloat::IEEEdouble() ||
                    (*status == APFloat::opOK && &type != &APFloat::IEEEquad());
  return readsAlike && !isHexadecimal ? std::nullopt : std::optional(value);
}

static void respellConstant(Editor &tokens, size_t index,
                            const fltSemantics &type) {
  Token token = tokens[index];
  bool negative = token.consume_front("-");
  bool hasSign = negative || token.consume_front("+");
  std::optional<APFloat> value;
  if (!hasSign && token.consume_front("f0x")) {
    value = readBits(token, type);
  } else if (hasSign && token == "inf") {
    value = APFloat::getInf(type, negative);
  } else if (hasSign && token == "qnan") {
    value = APFloat::getQNaN(type, negative);
  } else if (hasSign && (token == "nan" || token == "snan") &&
             tokens[index + 1] == "(" && tokens[index + 3] == ")") {
    value = readNan(tokens[index + 2], type, token == "nan", negative);
    if (value)
      tokens.erase(index + 1, index + 3);
  } else if (!token.empty() && llvm::isDigit(token[0]) && token.contains('.')) {
    value = readNumber(tokens[index], type);
  }
  if (value)
    tokens.replace(index, inOldForm(*value));
}

void respellFloats(Editor &tokens) {
  // A constant has the last floating-point type that was named before it,
  // outside any brackets that have closed since.
  llvm::SmallVector<const fltSemantics *> types = {nullptr};
  for (size_t index = 0; index < tokens.size(); ++index) {
    Token token = tokens[index];
    if (opens(token))
      types.push_back(types.back());
    else if (closes(token) && types.size() > 1)
      types.pop_back();
    else if (const fltSemantics *named = typeNamed(token))
      types.back() = named;
    else if (token == "x86_fp80" || token == "ppc_fp128")
      types.back() = nullptr;
    else if (types.back())
      respellConstant(tokens, index, *types.back());
  }
}

} // namespace kiln::irtext
