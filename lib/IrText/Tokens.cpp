#include "IrText/Tokens.h"

#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln::irtext {

/// With the signs, so that -1.5e+3 and +inf are one token each.
static bool isInWord(char letter) {
  return llvm::isAlnum(letter) || letter == '_' || letter == '.' ||
         letter == '$' || letter == '-' || letter == '+';
}

static size_t endOf(StringRef rest, StringRef terminator, size_t from) {
  size_t found = rest.find(terminator, from);
  return found == StringRef::npos ? rest.size() : found + terminator.size();
}

static size_t lengthOfToken(StringRef rest) {
  char first = rest[0];
  bool hasSigil = first == '@' || first == '%' || first == '!' || first == '#';
  size_t length = hasSigil ? 1 : 0;
  // A string has no escaped quotes.
  if (rest.substr(length).starts_with("\""))
    return endOf(rest, "\"", length + 1);
  while (length < rest.size() && isInWord(rest[length]))
    ++length;
  if (!hasSigil && length > 0 && rest.substr(length).starts_with(":"))
    ++length;
  return std::max<size_t>(length, 1);
}

Editor::Editor(StringRef source) : source(source) {
  tokens.reserve(source.size() / 4);
  for (StringRef rest = source; !rest.empty();) {
    size_t length = 1;
    if (rest[0] == ';') {
      length = endOf(rest, "\n", 1);
    } else if (rest.starts_with("/*")) {
      length = endOf(rest, "*/", 2);
    } else if (!llvm::isSpace(rest[0])) {
      length = lengthOfToken(rest);
      tokens.push_back(rest.take_front(length));
    }
    rest = rest.drop_front(length);
  }
}

size_t Editor::closing(size_t open) const {
  size_t depth = 0;
  for (size_t index = open; index < size(); ++index) {
    depth += opens(tokens[index]);
    if (closes(tokens[index]) && depth-- <= 1)
      return index;
  }
  return size();
}

std::vector<size_t> Editor::items(size_t open) const {
  std::vector<size_t> starts;
  for (size_t index = open + 1; index < size() && !closes(tokens[index]);
       ++index) {
    if (index == open + 1 || tokens[index - 1] == ",")
      starts.push_back(index);
    if (opens(tokens[index]))
      index = closing(index);
  }
  return starts;
}

StringRef Editor::span(size_t first, size_t last) const {
  if (first > last || last >= size())
    return "";
  return source.slice(tokens[first].begin() - source.begin(),
                      tokens[last].end() - source.begin());
}

void Editor::replace(size_t index, std::string text) {
  if (index < size())
    changes[index].instead = std::move(text);
}

void Editor::erase(size_t first, size_t last) {
  for (size_t index = first; index <= last; ++index)
    replace(index, std::string((*this)[index].count('\n'), '\n'));
}

void Editor::insertBefore(size_t index, const std::string &text) {
  if (index < size())
    changes[index].before += " " + text + " ";
}

std::string Editor::result() const {
  std::string edited;
  const char *copied = source.begin();
  for (const auto &[index, change] : changes) {
    Token token = tokens[index];
    edited.append(copied, token.begin());
    edited += change.before + change.instead.value_or(token.str());
    copied = token.end();
  }
  return edited.append(copied, source.end());
}

std::string nameOf(Token global) {
  StringRef spelled = global.drop_front().trim('"');
  std::string name;
  while (!spelled.empty()) {
    if (spelled.consume_front("\\\\")) {
      name += '\\';
    } else if (uint8_t byte = 0;
               spelled.size() >= 3 && spelled[0] == '\\' &&
               llvm::tryGetHexFromNibbles(spelled[1], spelled[2], byte)) {
      name += static_cast<char>(byte);
      spelled = spelled.drop_front(3);
    } else {
      name += spelled[0];
      spelled = spelled.drop_front();
    }
  }
  return name;
}

void restoreColumn(Diagnostic &diagnostic, StringRef original,
                   StringRef edited) {
  StringRef before = lineNumbered(original, diagnostic.line);
  StringRef after = lineNumbered(edited, diagnostic.line);
  size_t offset = diagnostic.column - 1;
  if (diagnostic.column == 0 || before.starts_with(after.take_front(offset)))
    return;
  StringRef rest = after.substr(offset);
  diagnostic.column =
      before.ends_with(rest) ? before.size() - rest.size() + 1 : 0;
}

} // namespace kiln::irtext
