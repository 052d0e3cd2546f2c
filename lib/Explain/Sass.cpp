// nvdisasm prints live ranges and lines, but not both at once, and no graph. So
// it runs twice, a value's maker is the latest write above it in the listing,
// and a loop is the span of a branch that leads back.

#include "Explain/Sass.h"

#include "Binary/Nvidia/Cubin.h"
#include "Inspect/ImageText.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using llvm::StringRef;

namespace kiln {
namespace {

using Maker = std::optional<uint32_t>;

class KernelReader {
public:
  explicit KernelReader(bool spills) : spills(spills) {}
  void readRanges(StringRef section);
  void readLines(StringRef section);

  RegisterTrace trace;

private:
  void readHeading(StringRef cell);
  void readInstruction(uint64_t address, StringRef statement, StringRef cell);
  void followValues(StringRef operation, StringRef statement, StringRef cell);

  bool spills;
  /// The register that each column of the table stands for, or -1.
  std::vector<int> columns;
  std::vector<StringRef> digitRows;
  std::map<int, Maker> makers;
  std::map<int64_t, Maker> slots;
  llvm::StringMap<uint32_t> labels;
  /// The first instruction of each loop, and its last.
  std::map<uint32_t, uint32_t> loops;
};

} // namespace

/// Takes "/*01a0*/" off the front of `line`.
static std::optional<uint64_t> takeAddress(StringRef &line) {
  uint64_t address = 0;
  line = line.trim();
  if (!line.consume_front("/*") || line.consumeInteger(16, address) ||
      !line.consume_front("*/"))
    return std::nullopt;
  return address;
}

/// Each register's number is written downwards, and its last row has a '#'.
void KernelReader::readHeading(StringRef cell) {
  digitRows.push_back(cell);
  if (!cell.contains('#'))
    return;
  columns.assign(cell.size(), -1);
  for (StringRef row : digitRows)
    for (auto [column, letter] : llvm::zip(columns, row))
      if (llvm::isDigit(letter))
        column = (std::max(column, 0) * 10) + (letter - '0');
}

void KernelReader::followValues(StringRef operation, StringRef statement,
                                StringRef cell) {
  uint32_t index = trace.instructions.size() - 1;
  std::vector<int> written, read;
  constexpr int stackPointer = 1;
  for (auto [number, mark] : llvm::zip(columns, cell)) {
    if (number >= 0 && (mark == '^' || mark == 'x'))
      written.push_back(number);
    if (number >= 0 && number != stackPointer && (mark == 'v' || mark == 'x'))
      read.push_back(number);
  }
  StringRef place = statement.split('[').second.split(']').first;
  int64_t offset = 0;
  bool isStore = operation.starts_with("STL");
  if (spills && (isStore || operation.starts_with("LDL")) &&
      place.consume_front("R1") &&
      (place.empty() ||
       (place.consume_front("+") && !place.getAsInteger(0, offset)))) {
    std::vector<int> &moved = isStore ? read : written;
    for (auto [word, number] : llvm::enumerate(moved))
      if (Maker &slot = slots[(offset / 4) + word]; isStore)
        slot = makers[number];
      else
        makers[number] = slot;
    trace.spills.push_back(
        {index, moved.empty() ? Maker() : makers[moved[0]], isStore});
    return;
  }
  bool moves = (operation == "MOV" || operation.starts_with("IMAD.MOV")) &&
               read.size() == 1;
  for (int number : written)
    makers[number] = moves ? makers[read[0]] : Maker(index);
}

void KernelReader::readInstruction(uint64_t address, StringRef statement,
                                   StringRef cell) {
  uint32_t index = trace.instructions.size();
  // A predicate goes last, so that the text starts with the operation.
  StringRef predicate;
  if (statement.starts_with("@"))
    std::tie(predicate, statement) = statement.split(' ');
  std::vector<Maker> alive;
  for (auto [number, mark] : llvm::zip(columns, cell))
    if (number >= 0 && mark != ' ' && mark != '^')
      alive.push_back(makers[number]);
  trace.instructions.push_back(
      {.address = address,
       .text = StringRef(text("{0} {1}", statement, predicate)).trim().str(),
       .liveRegisters = uint16_t(alive.size())});
  if (alive.size() > trace.makers.size()) {
    trace.makers = std::move(alive);
    trace.peak = index;
  }
  StringRef operation = statement.split(' ').first;
  followValues(operation, statement, cell);
  // The branch to itself after the end is never reached.
  if (auto label = labels.find(statement.split("`(").second.split(')').first);
      operation.starts_with("BRA") && label != labels.end() &&
      label->second < index)
    loops[label->second] = index;
}

void KernelReader::readRanges(StringRef section) {
  for (StringRef line : llvm::split(section, '\n')) {
    auto [code, table] = line.split("// ");
    StringRef cell = table.substr(1).split('|').first;
    if (std::optional<uint64_t> address = takeAddress(code))
      readInstruction(*address, code.trim().rtrim("; "), cell);
    else if (code.ends_with(":"))
      labels[code.drop_back()] = trace.instructions.size();
    else if (columns.empty() && table.starts_with("|"))
      readHeading(cell);
  }
  for (auto [first, last] : loops)
    for (uint32_t index = first; index <= last; ++index)
      ++trace.instructions[index].loopDepth;
}

void KernelReader::readLines(StringRef section) {
  std::vector<SourceLine> frames;
  bool startsAnew = true;
  auto next = trace.instructions.begin();
  for (StringRef line : llvm::split(section, '\n')) {
    // //## File "a.h", line 3 inlined at "a.cu", line 9; then a line for that.
    if (line = line.trim(); line.consume_front("//## File \"")) {
      if (std::exchange(startsAnew, false))
        frames.clear();
      auto [file, rest] = line.split("\", line ");
      if (uint32_t number = 0; !rest.consumeInteger(10, number) && number)
        frames.push_back({file.str(), number});
    } else if (std::optional<uint64_t> address = takeAddress(line)) {
      startsAnew = true;
      if (next != trace.instructions.end() && next->address == address)
        setLine(trace, *next++, frames);
    }
  }
}

/// The text of each function's section, by the function's name.
static llvm::StringMap<StringRef> sectionsOf(StringRef listing) {
  llvm::StringMap<StringRef> sections;
  for (StringRef part : llvm::split(listing, "\t.section\t.text."))
    sections[part.split(',').first] = part;
  return sections;
}

llvm::Expected<std::vector<RegisterTrace>>
traceSass(const Context &context, const Artifact &cubin,
          llvm::ArrayRef<KernelReport> kernels) {
  std::vector<std::string> names;
  for (const KernelReport &kernel : kernels)
    names.push_back(kernel.name);
  // nvdisasm has no live ranges for a kernel that claims all 255 registers,
  // though its code names fewer.
  KILN_ASSIGN(Elf elf, Elf::read(cubin.bytes.str()));
  KILN_ASSIGN(Blob modest, withRegisterCountsUpTo(elf, 254));
  KILN_ASSIGN(std::string ranges,
              runNvdisasm(context, {Format::Cubin, modest}, names,
                          "--life-range-mode=narrow"));
  KILN_ASSIGN(std::string lines,
              runNvdisasm(context, cubin, names, "--print-line-info-inline"));
  llvm::StringMap<StringRef> rangesOf = sectionsOf(ranges);
  llvm::StringMap<StringRef> linesOf = sectionsOf(lines);
  std::vector<RegisterTrace> traces;
  for (const KernelReport &kernel : kernels) {
    // Only ptxas's log tells that a kernel's stack holds no spills.
    KernelReader reader(kernel.spillStoreBytes != 0);
    reader.readRanges(rangesOf.lookup(kernel.name));
    reader.readLines(linesOf.lookup(kernel.name));
    if (!reader.trace.instructions.empty())
      reader.trace.instructions[0].function = kernel.name;
    traces.push_back(std::move(reader.trace));
  }
  return traces;
}

} // namespace kiln
