#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/JSON.h"

using llvm::StringRef;

namespace kiln {

Blob normalizeText(const Blob &bytes) {
  StringRef source = bytes.str();
  llvm::ArrayRef<char> raw(source.data(), source.size());
  std::string converted;
  if (llvm::hasUTF16ByteOrderMark(raw) && raw.size() % 2 == 0 &&
      llvm::convertUTF16ToUTF8String(raw, converted))
    return normalizeText(Blob(std::move(converted)));
  source.consume_front("\xEF\xBB\xBF");
  if (!source.contains('\r'))
    return bytes.slice(source);
  converted.clear();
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

std::string printable(StringRef text, bool keepLayout) {
  std::string result;
  for (unsigned char byte : validUtf8(text)) {
    bool layout = keepLayout && (byte == '\n' || byte == '\t');
    if ((byte < ' ' && !layout) || byte == 0x7F)
      result += "\\x" + llvm::utohexstr(byte, /*LowerCase=*/true, /*Width=*/2);
    else
      result += static_cast<char>(byte);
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

/// The offset of `anchor` as a whole word. A symbol's declaration says least
/// and its definition most, so they rank last and first.
static size_t findAnchor(StringRef source, StringRef anchor) {
  size_t best = StringRef::npos;
  int bestRank = -1;
  for (size_t at = source.find(anchor); at != StringRef::npos;
       at = source.find(anchor, at + 1)) {
    StringRef rest = source.substr(at + anchor.size());
    if (!rest.empty() && (llvm::isAlnum(rest[0]) || rest[0] == '_'))
      continue;
    StringRef line =
        source.substr(source.rfind('\n', at) + 1).split('\n').first.trim();
    if (line.starts_with(";") || line.starts_with("//"))
      continue;
    int rank = 1;
    if (line.starts_with("define") || line.contains(".func "))
      rank = line.ends_with("{") ? 2 : 0;
    else if (line.starts_with("declare") || line.starts_with(".") ||
             line.starts_with(anchor.str() + " = "))
      rank = 0;
    if (rank > bestRank) {
      bestRank = rank;
      best = at;
    }
  }
  return best;
}

static void addExcerpt(Diagnostic &diagnostic, StringRef source) {
  constexpr size_t widthLimit = 200;
  for (uint32_t line = 1; line < diagnostic.line && !source.empty(); ++line)
    source = source.split('\n').second;
  StringRef line = source.split('\n').first;
  if (line.trim().empty() || line.size() > widthLimit)
    return;
  diagnostic.after = text("{0,5} | {1}\n", diagnostic.line, line);
  if (diagnostic.column == 0)
    return;
  diagnostic.after += "      | ";
  for (char byte : line.take_front(diagnostic.column - 1))
    diagnostic.after += byte == '\t' ? '\t' : ' ';
  diagnostic.after += "^\n";
}

void locateInSource(Diagnostic &diagnostic, StringRef source) {
  for (StringRef anchor : diagnostic.anchors) {
    if (diagnostic.line != 0)
      break;
    size_t at = anchor.empty() ? StringRef::npos : findAnchor(source, anchor);
    if (at == StringRef::npos && anchor.consume_front("@"))
      at = findAnchor(source, ("@\"" + anchor + "\"").str());
    if (at == StringRef::npos)
      continue;
    diagnostic.line = lineAt(source, at);
    diagnostic.column = at - source.rfind('\n', at);
  }
  if (diagnostic.line != 0 && diagnostic.after.empty())
    addExcerpt(diagnostic, source);
}

} // namespace kiln
