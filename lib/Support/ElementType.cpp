#include "Support/ElementType.h"

#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <charconv>
#include <cmath>

using llvm::APFloat;
using llvm::StringRef;

namespace kiln {

constexpr ElementType types[] = {
    {"i8", 1},
    {"i16", 2},
    {"i32", 4},
    {"i64", 8},
    {"u8", 1},
    {"u16", 2},
    {"u32", 4},
    {"u64", 8},
    {"f16", 2, APFloat::IEEEhalf},
    {"bf16", 2, APFloat::BFloat},
    {"f32", 4, APFloat::IEEEsingle},
    {"f64", 8, APFloat::IEEEdouble},
};

const ElementType *findElementType(StringRef name) {
  const ElementType *found = llvm::find_if(
      types, [&](const ElementType &type) { return type.name == name; });
  return found == std::end(types) ? nullptr : found;
}

std::string listElementTypes() {
  std::vector<std::string> names;
  for (const ElementType &type : types)
    names.push_back(type.name.str());
  return listWith("and", names);
}

double ElementType::real(uint64_t bits) const {
  return APFloat(semantics(), llvm::APInt(size * 8, bits)).convertToDouble();
}

static llvm::Expected<uint64_t> parseReal(const ElementType &type,
                                          StringRef word) {
  APFloat value(type.semantics());
  auto status = llvm::expectedToOptional(
      value.convertFromString(word.lower(), APFloat::rmNearestTiesToEven));
  // LLVM takes "1e" and "." for numbers.
  double ignored = 0;
  if (!status || !llvm::to_float(word, ignored))
    return fail("'{0}' is not a number", printable(word));
  if (*status & APFloat::opOverflow)
    return fail("{0} is too large for {1}", word, type.name);
  return value.bitcastToAPInt().getZExtValue();
}

llvm::Expected<uint64_t> ElementType::parse(StringRef given) const {
  StringRef word = given.trim();
  if (semantics)
    return parseReal(*this, word);
  bool negative = word.consume_front("-");
  if (!negative)
    word.consume_front("+");
  llvm::APInt magnitude;
  unsigned radix = word.consume_front_insensitive("0x") ? 16 : 10;
  if (word.getAsInteger(radix, magnitude))
    return fail("'{0}' is not a whole number", printable(given));
  unsigned width = size * 8;
  // IR's integers have no sign, so iN also takes what only uN holds.
  uint64_t largest = llvm::maxUIntN(width);
  if (negative)
    largest = isSigned() ? uint64_t(1) << (width - 1) : 0;
  if (magnitude.ugt(largest))
    return fail("{0} does not fit in {1}", given.trim(), name);
  return negative ? -magnitude.getZExtValue() : magnitude.getZExtValue();
}

std::string ElementType::show(uint64_t bits) const {
  if (!semantics)
    return isSigned() ? std::to_string(llvm::SignExtend64(bits, size * 8))
                      : std::to_string(bits);
  double value = real(bits);
  if (std::isnan(value))
    return "nan";
  std::array<char, 32> digits{};
  auto write = [&](auto... arguments) {
    return std::string(
        digits.data(),
        std::to_chars(digits.begin(), digits.end(), arguments...).ptr);
  };
  bool isWhole = std::abs(value) < 1e9 && value == std::trunc(value);
  if (isWhole)
    return write(value, std::chars_format::fixed);
  if (size > 2)
    return size == 4 ? write(static_cast<float>(value)) : write(value);
  for (int precision = 1;; ++precision)
    if (std::string word = write(value, std::chars_format::general, precision);
        llvm::expectedToOptional(parseReal(*this, word)) == bits)
      return word;
}

} // namespace kiln
