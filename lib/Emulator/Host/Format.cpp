// The host's snprintf does the work, but never sees the user's format. Each
// conversion is parsed, and a new one is written for the very type that is
// passed with it.
#include "Emulator/Host/Format.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"

#include <cstdio>
#include <cstring>

using llvm::StringRef;

namespace kiln::emulator {

std::optional<StringRef> PrintfArguments::take(size_t usualSize) {
  if (bytes.empty() || (sizes && sizes->empty()))
    return std::nullopt;
  StringRef taken =
      bytes.take_front(sizes ? sizes->consume_front() : usualSize);
  bytes = bytes.drop_front(taken.size());
  return taken;
}

std::optional<StringRef> PrintfArguments::takeNumber() { return take(8); }

std::optional<StringRef> PrintfArguments::takeString() {
  size_t length = bytes.split('\0').first.size();
  std::optional<StringRef> padded = take(llvm::alignTo(length + 1, 8));
  return padded ? std::optional(padded->split('\0').first) : std::nullopt;
}

namespace {

struct Conversion {
  std::string flags;
  int64_t width = 0;
  /// Negative for none.
  int64_t precision = -1;
  unsigned elements = 1;
  /// Of an integer.
  unsigned bits = 32;
  char letter = 0;
};

} // namespace

static uint64_t asUnsigned(StringRef bytes) {
  uint64_t value = 0;
  std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
  return value;
}

static double asDouble(StringRef bytes) {
  uint64_t bits = asUnsigned(bytes);
  if (bytes.size() == 2)
    return llvm::APFloat(llvm::APFloat::IEEEhalf(), llvm::APInt(16, bits))
        .convertToDouble();
  return bytes.size() == 4 ? std::bit_cast<float>(uint32_t(bits))
                           : std::bit_cast<double>(bits);
}

/// A width or a precision. No digits mean 0.
static std::optional<int64_t> takeCount(StringRef &rest,
                                        PrintfArguments &arguments) {
  if (rest.consume_front("*")) {
    std::optional<StringRef> bytes = arguments.takeNumber();
    return bytes ? std::optional(int32_t(asUnsigned(*bytes))) : std::nullopt;
  }
  StringRef digits = rest.take_while(llvm::isDigit);
  rest = rest.drop_front(digits.size());
  int64_t count = 0;
  return !digits.empty() && digits.getAsInteger(10, count) ? INT64_MAX : count;
}

/// Takes what follows a `%` off `rest`.
static std::optional<Conversion> takeConversion(StringRef &rest,
                                                PrintfArguments &arguments) {
  Conversion conversion;
  StringRef flags = rest.take_front(rest.find_first_not_of("-+ #0'"));
  rest = rest.drop_front(flags.size());
  llvm::copy_if(StringRef("-+ #0'"), std::back_inserter(conversion.flags),
                [&](char flag) { return flags.contains(flag); });
  std::optional<int64_t> width = takeCount(rest, arguments);
  std::optional<int64_t> precision =
      rest.consume_front(".") ? takeCount(rest, arguments) : -1;
  if (!width || !precision ||
      (rest.consume_front("v") && rest.consumeInteger(10, conversion.elements)))
    return std::nullopt;
  conversion.width = *width;
  conversion.precision = *precision;
  constexpr std::pair<StringRef, unsigned> lengths[] = {
      {"hh", 8}, {"hl", 32}, {"h", 16}, {"ll", 64}, {"l", 64},
      {"j", 64}, {"z", 64},  {"t", 64}, {"L", 64}};
  for (auto [length, bits] : lengths)
    if (rest.consume_front(length)) {
      conversion.bits = bits;
      break;
    }
  if (rest.empty() || !StringRef("diouxXfFeEgGaAcspn").contains(rest[0]))
    return std::nullopt;
  conversion.letter = rest[0];
  rest = rest.drop_front();
  return conversion;
}

template <typename T>
static std::string print(const Conversion &conversion, const char *length,
                         T value) {
  std::string format = "%" + conversion.flags + "*.*" + length;
  format += conversion.letter;
  auto into = [&](char *room, size_t size) {
    return std::snprintf(room, size, format.c_str(), int(conversion.width),
                         int(conversion.precision), value);
  };
  std::string printed(std::max(0, into(nullptr, 0)), '\0');
  into(printed.data(), printed.size() + 1);
  return printed;
}

static std::string printNumber(const Conversion &conversion, StringRef bytes) {
  uint64_t value = asUnsigned(bytes);
  unsigned bits = std::clamp<size_t>(8 * bytes.size(), 8, conversion.bits);
  switch (conversion.letter) {
  case 'd':
  case 'i':
    return print<long long>(conversion, "ll", llvm::SignExtend64(value, bits));
  case 'o':
  case 'u':
  case 'x':
  case 'X':
    return print<unsigned long long>(conversion, "ll",
                                     value & llvm::maxUIntN(bits));
  case 'c':
    return print<int>(conversion, "", uint8_t(value));
  case 'p':
    return print(conversion, "", std::bit_cast<void *>(value));
  case 'n':
    return "";
  default:
    return print(conversion, "", asDouble(bytes));
  }
}

static std::optional<std::string> convert(const Conversion &conversion,
                                          PrintfArguments &arguments) {
  constexpr int64_t widest = 1 << 20;
  bool isString = conversion.letter == 's';
  std::optional<StringRef> bytes =
      isString ? arguments.takeString() : arguments.takeNumber();
  if (!bytes || std::abs(conversion.width) > widest ||
      (!isString && conversion.precision > widest))
    return std::nullopt;
  if (isString) {
    Conversion whole = conversion;
    whole.precision = -1;
    return print(whole, "",
                 bytes->take_front(conversion.precision).str().c_str());
  }
  if (!llvm::is_contained({1U, 2U, 3U, 4U, 8U, 16U}, conversion.elements))
    return std::nullopt;
  // A vector of three takes the room of four.
  size_t size = bytes->size() / std::bit_ceil(conversion.elements);
  std::vector<std::string> elements(conversion.elements);
  for (auto [index, element] : llvm::enumerate(elements))
    element = printNumber(conversion, bytes->substr(index * size, size));
  return llvm::join(elements, ",");
}

std::string formatText(StringRef format, PrintfArguments arguments) {
  std::string printed;
  while (!format.empty()) {
    StringRef plain = format.take_front(format.find('%'));
    printed += plain;
    StringRef start = format.drop_front(plain.size());
    format = start.substr(1);
    if (format.consume_front("%")) {
      printed += '%';
      continue;
    }
    std::optional<Conversion> conversion = takeConversion(format, arguments);
    std::optional<std::string> converted =
        conversion ? convert(*conversion, arguments) : std::nullopt;
    printed += converted ? *converted : start.drop_back(format.size());
  }
  return printed;
}

} // namespace kiln::emulator
