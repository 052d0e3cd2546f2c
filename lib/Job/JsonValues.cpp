#include "Job/JsonValues.h"

#include <charconv>

using llvm::json::OStream;
using llvm::json::Value;

namespace kiln {

Value stringOrNull(llvm::StringRef string) {
  return string.empty() ? Value(nullptr) : Value(validUtf8(string));
}

Value positiveOrNull(uint32_t number) {
  return number ? Value(number) : Value(nullptr);
}

/// LLVM prints 0.1 as 0.10000000000000001, and in the host program's locale.
void writeNumber(OStream &json, llvm::StringRef key, double number) {
  std::array<char, 32> digits{};
  llvm::StringRef shortest(
      digits.data(),
      std::to_chars(digits.begin(), digits.end(), number).ptr - digits.data());
  json.attributeBegin(key);
  json.rawValue([&](llvm::raw_ostream &stream) {
    stream << shortest
           << (shortest.find_first_of(".e") == std::string::npos ? ".0" : "");
  });
  json.attributeEnd();
}

void writePlace(OStream &json, const Finding::Place &place) {
  json.attribute("address", place.address);
  json.attribute("instruction", stringOrNull(place.instruction));
  json.attribute("file", stringOrNull(place.line ? place.file : ""));
  json.attribute("line", positiveOrNull(place.line));
}

} // namespace kiln
