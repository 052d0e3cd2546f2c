#include "Buffers.h"

#include <cmath>

namespace kiln {

void printBuffer(llvm::StringRef position, const Array &array) {
  constexpr uint64_t mostShown = 1024;
  constexpr uint64_t shownAtEachEnd = 8;
  constexpr size_t width = 100;
  std::string line = text("{0}: {1} =", position, array.describe());
  auto add = [&](const std::string &word) {
    if (line.size() + word.size() >= width)
      llvm::outs() << std::exchange(line, "  ") << "\n";
    line += " " + word;
  };
  for (uint64_t index = 0; index < array.count(); ++index) {
    if (array.count() > mostShown && index == shownAtEachEnd) {
      add("...");
      index = array.count() - shownAtEachEnd;
    }
    add(array.show(index));
  }
  llvm::outs() << line << "\n";
}

static void writeElement(llvm::json::OStream &json, const Array &array,
                         uint64_t index) {
  if (!array.type->semantics) {
    json.rawValue(array.show(index));
    return;
  }
  // JSON has no numbers for these.
  double value = array.real(index);
  if (!std::isfinite(value))
    json.value(array.show(index));
  else if (value == 0 && std::signbit(value))
    json.rawValue("-0.0");
  else
    json.value(value);
}

void writeElements(llvm::json::OStream &json, const Array &array) {
  for (uint64_t index = 0; index < array.count(); ++index)
    writeElement(json, array, index);
}

} // namespace kiln
