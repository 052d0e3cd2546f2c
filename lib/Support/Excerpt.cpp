#include "Support/Excerpt.h"

#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {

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
  StringRef line = lineNumbered(source, diagnostic.line);
  // It comes with text that is copied from a page, and no excerpt shows it.
  if (diagnostic.severity == Severity::Error && diagnostic.column > 0 &&
      line.substr(diagnostic.column - 1).starts_with("\xC2\xA0"))
    diagnostic.message = "a no-break space (U+00A0) stands for a space here";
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
