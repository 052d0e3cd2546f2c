#include "Rewrite/PiecePrinter.h"

#include "Support/Demangle.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;
using llvm::support::endian::read32le;
using namespace llvm::ELF;

namespace kiln::rewrite {

std::string declarationOf(const Symbol &symbol) {
  std::string name = quoted(symbol.name);
  std::string lines;
  if (symbol.isExported())
    lines +=
        (symbol.binding == STB_WEAK ? "\t.weak " : "\t.globl ") + name + "\n";
  if (symbol.visibility != STV_DEFAULT)
    lines +=
        (symbol.visibility == STV_PROTECTED ? "\t.protected " : "\t.hidden ") +
        name + "\n";
  if (symbol.type == STT_FUNC || symbol.type == STT_OBJECT)
    lines += "\t.type " + name +
             (symbol.type == STT_FUNC ? ",@function\n" : ",@object\n");
  return lines;
}

/// Without the line's end.
static void printWords(std::string &out, StringRef bytes) {
  for (size_t offset = 0; offset < bytes.size(); offset += 4) {
    out += offset ? ", 0x" : "\t.long 0x";
    out +=
        llvm::utohexstr(read32le(bytes.data() + offset), /*LowerCase=*/true, 8);
  }
}

static bool isText(StringRef bytes) {
  return bytes.size() >= 4 && llvm::all_of(bytes, [](char letter) {
           return llvm::isPrint(letter) || letter == '\n' || letter == '\t';
         });
}

/// How many bytes are repetitions of the first word.
static size_t runLength(StringRef bytes) {
  size_t size = 4;
  while (bytes.substr(size).starts_with(bytes.take_front(4)))
    size += 4;
  return size;
}

void printData(std::string &out, StringRef bytes) {
  constexpr size_t lineSize = 16;
  if (StringRef string = bytes.rtrim('\0');
      string.size() < bytes.size() && isText(string)) {
    llvm::raw_string_ostream stream(out);
    stream << "\t.asciz \"";
    stream.write_escaped(string) << "\"\n";
    bytes = bytes.drop_front(string.size() + 1);
  }
  while (bytes.size() >= 4) {
    size_t size = runLength(bytes);
    if (size >= lineSize) {
      uint32_t word = read32le(bytes.data());
      out += word ? text("\t.fill {0}, 4, {1:x8}\n", size / 4, word)
                  : text("\t.zero {0}\n", size);
    } else {
      size = std::min(lineSize, bytes.size() / 4 * 4);
      printWords(out, bytes.take_front(size));
      out += '\n';
    }
    bytes = bytes.drop_front(size);
  }
  for (unsigned byte : bytes.bytes())
    out += text("\t.byte {0:x2}\n", byte);
}

namespace {

class PiecePrinter {
public:
  PiecePrinter(std::string &out, const MovableCode &program, size_t index,
               const Labels &labels)
      : out(out), piece(program.pieces[index]), index(index), labels(labels) {}

  void addSymbols();
  void addPointers();
  void printHeading();
  void printCode(llvm::ArrayRef<const SpelledInstruction *> code);
  /// Prints data up to `end`, and what is inserted before it.
  void printDataUpTo(uint64_t end);
  void printInserts(uint64_t limit);

  std::map<uint64_t, Insert> inserts;

private:
  void printInstruction(const SpelledInstruction &instruction);
  void printReference(const SpelledInstruction &instruction,
                      const Reference &reference);
  uint64_t nextInsert() const {
    return inserts.empty() ? UINT64_MAX : inserts.begin()->first;
  }
  void printGapBeforeSecondEntry();

  std::string &out;
  const Piece &piece;
  size_t index;
  const Labels &labels;
  /// How much is printed.
  uint64_t offset = 0;
};

} // namespace

void PiecePrinter::addSymbols() {
  for (const Symbol &symbol : piece.symbols)
    if (symbol.size && symbol.size <= piece.size - symbol.value &&
        symbol.value <= piece.size)
      inserts[symbol.value + symbol.size].text +=
          text("\t.size {0}, .-{0}\n", quoted(symbol.name));
  for (const Symbol &symbol : piece.symbols) {
    std::string &lines = inserts[std::min(symbol.value, piece.size)].text;
    // It does nothing until the data before it is edited.
    if (!piece.isCode && symbol.value)
      lines +=
          text("\n\t.p2align {0}\n",
               llvm::Log2_64(llvm::MinAlign(symbol.value, piece.alignment)));
    lines += declarationOf(symbol);
    if (symbol.value > piece.size || symbol.size > piece.size - symbol.value)
      lines += text("\t.size {0}, {1}\n", quoted(symbol.name), symbol.size);
    lines += symbol.value > piece.size
                 ? text("\t.set {0}, .+{1}\n", quoted(symbol.name),
                        symbol.value - piece.size)
                 : quoted(symbol.name) + ":\n";
  }
  for (const auto &[place, name] : labels.localLabels(index))
    inserts[place].text += name + ":\n";
}

void PiecePrinter::addPointers() {
  for (const auto &[place, reference] : piece.references) {
    inserts[place].text +=
        "\t.quad " + labels.expression(index, reference) + "\n";
    inserts[place].size = sizeof(uint64_t);
  }
}

void PiecePrinter::printHeading() {
  if (piece.isCode)
    out += '\n';
  if (piece.isCode && piece.size)
    out += text("; {0} {1}\n", piece.isKernel ? "Kernel" : "Function",
                printable(demangled(piece.name)));
  if (piece.undecodedWords)
    out += text("; Inserting lines is unsafe here: {0} could not be decoded.\n",
                countOf(piece.undecodedWords, "word"));
  if (piece.hidesAddresses)
    out += "; Inserting lines is unsafe here: an address has no label.\n";
  unsigned power = llvm::Log2_64(piece.alignment);
  if (piece.isCode && piece.fill != nopWord)
    out += text("\t.p2alignl {0}, {1:x}\n", power, piece.fill);
  else if (power)
    out += text("\t.p2align {0}\n", power);
}

/// Prints the inserts for offsets up to `limit`.
void PiecePrinter::printInserts(uint64_t limit) {
  while (nextInsert() <= limit) {
    auto [place, insert] = std::move(*inserts.begin());
    inserts.erase(inserts.begin());
    if (place >= offset) {
      out += insert.text;
      offset += insert.size;
      continue;
    }
    // It is inside a pointer or a descriptor.
    for (StringRef line : llvm::split(insert.text, '\n'))
      if (line.consume_back(":"))
        out += text("\t.set {0}, .-{1}\n", line, offset - place);
      else if (!line.empty() && !line.starts_with("\t.p2align"))
        out += line.str() + "\n";
  }
}

void PiecePrinter::printDataUpTo(uint64_t end) {
  while (offset < end) {
    if (nextInsert() <= offset) {
      printInserts(offset);
      continue;
    }
    uint64_t stop = std::min(end, nextInsert());
    if (piece.bytes.empty())
      out += text("\t.zero {0}\n", stop - offset);
    else
      printData(out, StringRef(piece.bytes).slice(offset, stop));
    offset = stop;
  }
}

void PiecePrinter::printReference(const SpelledInstruction &instruction,
                                  const Reference &reference) {
  std::string operand = labels.expression(index, reference);
  StringRef start = instruction.text;
  start = start.take_front(start.rfind(' ') + 1);
  // For a symbol, the assembler would choose a 64-bit literal.
  bool isShort = (instruction.kind == Instruction::Add64 ||
                  instruction.kind == Instruction::AddToPc) &&
                 instruction.size == 8;
  if (isShort) {
    printWords(out, StringRef(piece.bytes).substr(offset, 4));
    out += text(", {0} ; {1}LITERAL\n", operand, start);
  } else {
    out.append("\t").append(start).append(operand).append("\n");
  }
}

void PiecePrinter::printInstruction(const SpelledInstruction &instruction) {
  if (instruction.reencodes) {
    out.append("\t").append(instruction.text).append("\n");
    return;
  }
  printWords(out, StringRef(piece.bytes).substr(offset, instruction.size));
  out += " ; ";
  out += instruction.text.empty() ? "not decoded" : instruction.text;
  out += '\n';
}

/// Padding takes up inserted lines, and `.org` fails once there is none left.
void PiecePrinter::printGapBeforeSecondEntry() {
  out += text("\t; With preloaded arguments, the kernel starts {0} bytes in.\n",
              piece.secondEntry);
  if (offset < piece.secondEntry)
    out += text("\t.p2alignl {0}, {1:x}\n", llvm::Log2_64(piece.secondEntry),
                read32le(&piece.bytes[offset]));
  out +=
      text("\t.org {0}+{1}\n", labels.address({index, 0}), piece.secondEntry);
  offset = piece.secondEntry;
}

void PiecePrinter::printCode(llvm::ArrayRef<const SpelledInstruction *> code) {
  auto reference = piece.references.begin();
  bool needsGap = piece.secondEntry && piece.secondEntry < piece.size;
  uint64_t end = 0;
  for (const SpelledInstruction *instruction : code) {
    end += instruction->size;
    if (needsGap && offset && nextInsert() >= piece.secondEntry &&
        (offset == piece.secondEntry ||
         (offset < piece.secondEntry &&
          isPaddingWord(read32le(&piece.bytes[offset])) &&
          offset + runLength(StringRef(piece.bytes).substr(offset)) >=
              piece.secondEntry))) {
      printGapBeforeSecondEntry();
      needsGap = false;
    }
    if (end <= offset)
      continue;
    printInserts(offset);
    if (reference != piece.references.end() && reference->first == offset) {
      printReference(*instruction, reference++->second);
      offset = end;
    } else if (nextInsert() < end) {
      printDataUpTo(end);
    } else {
      printInstruction(*instruction);
      offset = end;
    }
  }
}

void printPiece(std::string &out, const MovableCode &program, size_t index,
                const Labels &labels,
                llvm::ArrayRef<const SpelledInstruction *> code,
                const std::map<uint64_t, Insert> &descriptors) {
  const Piece &piece = program.pieces[index];
  PiecePrinter printer(out, program, index, labels);
  printer.addSymbols();
  if (!piece.isCode)
    printer.addPointers();
  for (const auto &[offset, descriptor] : descriptors) {
    printer.inserts[offset].text += descriptor.text;
    printer.inserts[offset].size = descriptor.size;
  }
  printer.printHeading();
  printer.printCode(code);
  printer.printDataUpTo(piece.size);
  printer.printInserts(piece.size);
  printData(out, piece.padding);
}

} // namespace kiln::rewrite
