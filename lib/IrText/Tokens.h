// The tokens of LLVM IR's text, of any version. LLVM's own lexer stops at the
// first word that it does not know.
#pragma once

#include "Support/Diagnostic.h"

#include "llvm/ADT/StringRef.h"

#include <map>

namespace kiln::irtext {

/// A view into the text: a word or number, a string with its quotes, a name
/// with its @, %, !, # or $, a label with its colon, or one other character.
using Token = llvm::StringRef;

/// The tokens of a text without its comments, and changes to them. No change
/// moves anything to another line, so that errors keep their line numbers.
class Editor {
public:
  /// `source` must outlive this.
  explicit Editor(llvm::StringRef source);

  size_t size() const { return tokens.size(); }
  /// Empty past either end.
  Token operator[](size_t index) const {
    return index < tokens.size() ? tokens[index] : Token();
  }
  /// The bracket that closes the one at `open`; `size()` if none does.
  size_t closing(size_t open) const;
  /// Where each item starts of the list in the brackets at `open`.
  std::vector<size_t> items(size_t open) const;
  /// The text from the token `first` to the token `last`.
  llvm::StringRef span(size_t first, size_t last) const;

  /// A later change of the same token wins.
  void replace(size_t index, std::string text);
  void erase(size_t first, size_t last);
  void insertBefore(size_t index, const std::string &text);
  bool hasChanges() const { return !changes.empty(); }
  std::string result() const;

private:
  struct Change {
    std::string before;
    std::optional<std::string> instead;
  };
  llvm::StringRef source;
  std::vector<Token> tokens;
  std::map<size_t, Change> changes;
};

inline bool opens(Token token) {
  return token.size() == 1 && llvm::StringRef("([{<").contains(token[0]);
}
inline bool closes(Token token) {
  return token.size() == 1 && llvm::StringRef(")]}>").contains(token[0]);
}

/// The name of a global, without its @, quotes and escapes.
std::string nameOf(Token global);

/// Makes a diagnostic's column in `edited` one in `original`, or else none.
void restoreColumn(Diagnostic &diagnostic, llvm::StringRef original,
                   llvm::StringRef edited);

} // namespace kiln::irtext
