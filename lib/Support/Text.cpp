#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Unicode.h"

using llvm::StringRef;

namespace kiln {

Blob decodeText(const Blob &bytes, Encoding *found) {
  llvm::ArrayRef<char> raw(bytes.str().begin(), bytes.str().end());
  std::string narrow;
  bool isUtf16 = llvm::hasUTF16ByteOrderMark(raw) &&
                 llvm::convertUTF16ToUTF8String(raw, narrow);
  Blob utf8 = isUtf16 ? Blob(std::move(narrow)) : bytes;
  StringRef source = utf8.str();
  source.consume_front("\xEF\xBB\xBF");
  if (found)
    *found = {isUtf16, utf8.size() - source.size()};
  // A binary file may be gigabytes long, and shows what it is at its start.
  if (source.take_front(64).rtrim('\0').contains('\0') ||
      !source.contains('\r'))
    return utf8.slice(source);
  std::string converted;
  for (size_t index = 0; index < source.size(); ++index) {
    if (source[index] != '\r')
      converted += source[index];
    else if (!source.substr(index + 1).starts_with("\n"))
      converted += '\n';
  }
  return Blob(std::move(converted));
}

std::string nearest(StringRef word, llvm::ArrayRef<std::string> choices) {
  std::string best;
  // Among equally distant choices, the one that starts like the word wins.
  std::pair<size_t, ptrdiff_t> bestScore = {(word.size() / 3) + 2, -1000};
  for (StringRef choice : choices) {
    auto common = std::ranges::mismatch(word, choice).in1 - word.begin();
    std::pair<size_t, ptrdiff_t> score = {
        word.edit_distance_insensitive(choice), -common};
    if (score < bestScore) {
      bestScore = score;
      best = choice;
    }
  }
  return best;
}

std::string listWith(StringRef conjunction, llvm::ArrayRef<std::string> items) {
  if (items.size() < 2)
    return llvm::join(items, "");
  return text("{0} {1} {2}", llvm::join(items.drop_back(), ", "), conjunction,
              items.back());
}

std::string replaceAll(StringRef text, StringRef from, StringRef to) {
  return llvm::join(llvm::split(text, from), to);
}

static size_t widthOf(llvm::StringRef cell) {
  if (llvm::isASCII(cell))
    return cell.size();
  int width = llvm::sys::unicode::columnWidthUTF8(cell);
  return width < 0 ? cell.size() : width;
}

std::vector<std::string>
alignColumns(llvm::StringRef alignment,
             llvm::ArrayRef<std::vector<std::string>> rows) {
  std::vector<size_t> widths(alignment.size());
  for (const auto &row : rows)
    for (auto [width, cell] : llvm::zip(widths, row))
      width = std::max(width, widthOf(cell));
  std::vector<std::string> lines;
  for (const auto &row : rows) {
    std::string line;
    for (auto [side, width, cell] : llvm::zip(alignment, widths, row)) {
      size_t padding = width - widthOf(cell);
      line.append(side == 'r' ? padding : 0, ' ').append(cell);
      line.append(side == 'r' ? 2 : padding + 2, ' ');
    }
    lines.push_back(llvm::StringRef(line).rtrim().str());
  }
  return lines;
}

std::string quoteForShell(StringRef word) {
  bool isPlain = !word.empty() && llvm::all_of(word, [](char letter) {
    return llvm::isAlnum(letter) || StringRef("/._-").contains(letter);
  });
  return isPlain ? word.str() : "'" + replaceAll(word, "'", "'\\''") + "'";
}

std::string countOf(uint64_t count, StringRef noun) {
  return text("{0} {1}{2}", count, noun, count == 1 ? "" : "s");
}

std::string humanSize(uint64_t bytes) {
  if (bytes < 1024)
    return text("{0} B", bytes);
  auto size = static_cast<double>(bytes) / 1024;
  StringRef prefixes = "KMGT";
  while (size >= 1024 && prefixes.size() > 1) {
    size /= 1024;
    prefixes = prefixes.drop_front();
  }
  return text("{0:f1} {1}iB", size, prefixes.front());
}

/// C1 controls, which terminals obey, and the marks that reorder a line.
static bool steersTerminal(llvm::UTF32 letter) {
  return (letter >= 0x80 && letter <= 0x9F) ||
         (letter >= 0x2028 && letter <= 0x202E) ||
         (letter >= 0x2066 && letter <= 0x2069);
}

std::string printable(StringRef text, bool keepLayout) {
  std::string valid = validUtf8(text);
  std::string result;
  const auto *next = reinterpret_cast<const llvm::UTF8 *>(valid.data());
  for (const llvm::UTF8 *end = next + valid.size(); next != end;) {
    const llvm::UTF8 *start = next;
    llvm::UTF32 letter = *next;
    if (letter < 0x80)
      ++next;
    else
      llvm::convertUTF8Sequence(&next, end, &letter, llvm::strictConversion);
    bool layout = keepLayout && (letter == '\n' || letter == '\t');
    if ((letter < ' ' && !layout) || letter == 0x7F)
      result += "\\x" + llvm::utohexstr(letter, /*LowerCase=*/true, 2);
    else if (steersTerminal(letter))
      result += "\\u" + llvm::utohexstr(letter, /*LowerCase=*/true, 4);
    else
      result.append(start, next);
  }
  return result;
}

std::string safeFileName(StringRef name) {
  // Leaves room for a hash, a target and an extension in a name of 255 bytes.
  std::string result = name.take_front(160).str();
  for (char &byte : result)
    if (byte == '/' || byte == '\\' || static_cast<unsigned char>(byte) < ' ')
      byte = '_';
  if (result.empty() || result[0] == '.')
    result.insert(0, "_");
  return validUtf8(result);
}

std::string validUtf8(StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

uint32_t lineAt(StringRef source, size_t offset) {
  return source.take_front(offset).count('\n') + 1;
}

StringRef lineNumbered(StringRef source, uint32_t number) {
  while (number-- > 1 && !source.empty())
    source = source.split('\n').second;
  return source.split('\n').first;
}

/// The preprocessor writes a quote as \", and an unusual byte as \303.
static std::string takeMarkedFile(StringRef quoted) {
  std::string name;
  while (!quoted.empty() && quoted[0] != '"') {
    uint8_t byte = 0;
    bool isOctal = quoted.consume_front("\\") &&
                   !quoted.take_front(3).getAsInteger(8, byte);
    name += isOctal ? std::string(1, byte) : quoted.take_front().str();
    quoted = quoted.substr(isOctal ? 3 : 1);
  }
  return name;
}

void followLineMarks(StringRef source, std::string &file, uint32_t &line) {
  for (uint32_t number = 1, wanted = line; number < wanted; ++number) {
    auto [mark, rest] = source.split('\n');
    source = rest;
    if (uint32_t next = 0; mark.consume_front("# ") &&
                           !mark.consumeInteger(10, next) &&
                           mark.consume_front(" \"")) {
      file = takeMarkedFile(mark);
      line = next + (wanted - number - 1);
    }
  }
}

} // namespace kiln
