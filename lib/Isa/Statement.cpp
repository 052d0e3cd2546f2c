#include "Isa/Statement.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln::isa {

/// Takes text up to a comma or space that no bracket encloses.
static StringRef takeWord(StringRef &line) {
  line = line.ltrim();
  size_t end = 0;
  for (int depth = 0; end < line.size(); ++end) {
    char next = line[end];
    depth += (next == '(' || next == '[') - (next == ')' || next == ']');
    if (depth == 0 && (next == ',' || llvm::isSpace(next)))
      break;
  }
  StringRef word = line.take_front(end);
  line = line.drop_front(end);
  return word;
}

Statement parseStatement(StringRef line) {
  Statement statement{.mnemonic = takeWord(line)};
  for (StringRef suffix : {"_dpp", "_sdwa", "_e32", "_e64"})
    statement.mnemonic.consume_back(suffix);
  while (!line.ltrim().empty()) {
    bool isOperand = statement.operands.empty() || line.consume_front(",");
    StringRef word = takeWord(line);
    if (isOperand)
      statement.operands.push_back(word);
    else
      statement.modifiers.push_back(
          {word.split(':').first, word.split(':').second});
    if (word.empty())
      break;
  }
  return statement;
}

} // namespace kiln::isa
