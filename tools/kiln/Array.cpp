#include "Array.h"

#include "Support/Text.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"

#include <charconv>
#include <cmath>
#include <unistd.h>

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

llvm::Expected<Array> Array::create(const ElementType &type,
                                    std::vector<uint64_t> shape) {
  uint64_t size = type.size;
  for (uint64_t extent : shape)
    size = llvm::SaturatingMultiply(size, extent);
  Array array{&type, std::move(shape)};
  // The emulator holds a second copy.
  uint64_t memory =
      uint64_t(::sysconf(_SC_PHYS_PAGES)) * ::sysconf(_SC_PAGESIZE);
  if (size > memory / 2)
    return fail("{0} takes more than half of this machine's {1} of memory",
                array.describe(), humanSize(memory));
  array.bytes.resize(size);
  return array;
}

std::string Array::describe() const {
  return text("{0}[{1:$[,]}]", type->name, llvm::iterator_range(shape));
}

uint64_t Array::bits(uint64_t index) const {
  uint64_t value = 0;
  std::memcpy(&value, &bytes[index * type->size], type->size);
  return value;
}

void Array::setBits(uint64_t index, uint64_t value) {
  std::memcpy(&bytes[index * type->size], &value, type->size);
}

double Array::real(uint64_t index) const {
  return APFloat(type->semantics(), llvm::APInt(type->size * 8, bits(index)))
      .convertToDouble();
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

static llvm::Expected<uint64_t> parseElement(const ElementType &type,
                                             StringRef given) {
  StringRef word = given.trim();
  if (type.semantics)
    return parseReal(type, word);
  bool negative = word.consume_front("-");
  if (!negative)
    word.consume_front("+");
  llvm::APInt magnitude;
  unsigned radix = word.consume_front_insensitive("0x") ? 16 : 10;
  if (word.getAsInteger(radix, magnitude))
    return fail("'{0}' is not a whole number", printable(given));
  unsigned width = type.size * 8;
  // IR's integers have no sign, so iN also takes what only uN holds.
  uint64_t largest = llvm::maxUIntN(width);
  if (negative)
    largest = type.isSigned() ? uint64_t(1) << (width - 1) : 0;
  if (magnitude.ugt(largest))
    return fail("{0} does not fit in {1}", given.trim(), type.name);
  return negative ? -magnitude.getZExtValue() : magnitude.getZExtValue();
}

std::string Array::show(uint64_t index) const {
  if (!type->semantics)
    return type->isSigned()
               ? std::to_string(llvm::SignExtend64(bits(index), type->size * 8))
               : std::to_string(bits(index));
  double value = real(index);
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
  if (type->size > 2)
    return type->size == 4 ? write(static_cast<float>(value)) : write(value);
  for (int precision = 1;; ++precision)
    if (std::string word = write(value, std::chars_format::general, precision);
        llvm::expectedToOptional(parseReal(*type, word)) == bits(index))
      return word;
}

static void fillWithIndices(Array &array) {
  const ElementType &type = *array.type;
  for (uint64_t index = 0; index < array.count(); ++index) {
    uint64_t bits = index;
    if (type.name == "f32") {
      bits = llvm::bit_cast<uint32_t>(static_cast<float>(index));
    } else if (type.semantics) {
      APFloat value(type.semantics());
      value.convertFromAPInt(llvm::APInt(64, index), /*IsSigned=*/false,
                             APFloat::rmNearestTiesToEven);
      bits = value.bitcastToAPInt().getZExtValue();
    }
    array.setBits(index, bits);
  }
}

llvm::Expected<Array> Array::parse(const ElementType &type, StringRef extents,
                                   std::optional<StringRef> content) {
  llvm::SmallVector<StringRef> values;
  if (content && content != "iota")
    content->split(values, ',');
  std::vector<uint64_t> shape;
  if (extents.empty() && values.empty())
    return fail("it needs a size, as in {0}[256], or values, as in {0}[]=1,2,3",
                type.name);
  if (extents.empty())
    shape = {values.size()};
  else
    for (StringRef extent : llvm::split(extents, ','))
      if (extent.trim().getAsInteger(10, shape.emplace_back()))
        return fail("'{0}' is not a size", printable(extent));
  KILN_ASSIGN(Array array, Array::create(type, shape));
  if (content == "iota")
    fillWithIndices(array);
  if (values.size() > 1 && values.size() != array.count())
    return fail("it has {0} for {1}", countOf(values.size(), "value"),
                countOf(array.count(), "element"));
  for (auto [position, word] : llvm::enumerate(values)) {
    KILN_ASSIGN(uint64_t bits, parseElement(type, word));
    uint64_t end = values.size() == 1 ? array.count() : position + 1;
    for (uint64_t index = position; index < end; ++index)
      array.setBits(index, bits);
  }
  return array;
}

} // namespace kiln
