#include "Binary/PtxKernels.h"

#include "Binary/Detect.h"
#include "Binary/Ptx.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using llvm::StringRef;

namespace kiln {
namespace {

/// A directive, declaration or definition outside all braces.
struct Statement {
  /// With the comments and blanks before it.
  StringRef text;
  std::vector<StringRef> tokens;
  /// Of a function or variable.
  StringRef name;

  bool isKernel() const { return llvm::is_contained(tokens, ".entry"); }
  bool isPrototype() const {
    return tokens.back() == ";" &&
           (isKernel() || llvm::is_contained(tokens, ".func"));
  }
  std::string key() const { return (name + (isPrototype() ? ";" : "")).str(); }
};

} // namespace

static bool isWordLetter(char letter) {
  return llvm::isAlnum(letter) || StringRef("_$%.").contains(letter);
}

/// Empty at the end.
static StringRef takeToken(StringRef &rest) {
  for (rest = rest.ltrim(); rest.starts_with("//") || rest.starts_with("/*");
       rest = rest.ltrim())
    rest = rest.drop_front(rest.drop_front(2)
                               .split(rest[1] == '/' ? "\n" : "*/")
                               .first.size() +
                           2)
               .substr(rest[1] == '/' ? 0 : 2);
  size_t size = std::max<size_t>(rest.take_while(isWordLetter).size(), 1);
  if (rest.starts_with("\""))
    size = rest.drop_front().split('"').first.size() + 2;
  StringRef token = rest.substr(0, size);
  rest = rest.substr(size);
  return token;
}

/// The first word that is neither a directive nor in parentheses.
static StringRef nameIn(llvm::ArrayRef<StringRef> tokens) {
  int depth = 0;
  for (StringRef token : tokens) {
    depth += (token == "(") - (token == ")");
    if (depth == 0 && isWordLetter(token[0]) && token[0] != '.' &&
        !llvm::isDigit(token[0]))
      return token;
  }
  return "";
}

/// Takes tokens up to the end of the statement that `tokens` starts.
static void finishStatement(StringRef &rest, std::vector<StringRef> &tokens) {
  int depth = 0;
  bool hasInitializer = false;
  for (StringRef token; !(token = takeToken(rest)).empty();) {
    bool endsPragma = tokens.size() > 2 && tokens.end()[-2] == ".pragma";
    tokens.push_back(token);
    depth += (token == "{") - (token == "}");
    hasInitializer |= depth == 0 && token == "=";
    if (depth == 0 &&
        ((token == ";" && !endsPragma) || (token == "}" && !hasInitializer)))
      return;
  }
}

/// What follows the last statement is left in `rest`.
static std::vector<Statement> takeStatements(StringRef &rest) {
  std::vector<Statement> statements;
  while (true) {
    StringRef start = rest;
    Statement statement{.tokens = {takeToken(rest)}};
    if (statement.tokens[0].empty()) {
      rest = start;
      return statements;
    }
    if (llvm::is_contained<StringRef>(
            {".version", ".target", ".address_size", ".file"},
            statement.tokens[0])) {
      rest = rest.substr(rest.find('\n'));
    } else {
      finishStatement(rest, statement.tokens);
      if (statement.tokens[0] != ".section")
        statement.name = nameIn(statement.tokens);
    }
    statement.text = start.drop_back(rest.size());
    statements.push_back(std::move(statement));
  }
}

std::string keepPtxKernels(StringRef ptx, llvm::ArrayRef<std::string> names) {
  std::string kept;
  for (const Statement &statement : takeStatements(ptx))
    if (!statement.isKernel() || llvm::is_contained(names, statement.name))
      kept += statement.text;
  return kept.append(ptx);
}

llvm::Expected<std::string>
replacePtxKernels(StringRef original, StringRef edited,
                  llvm::ArrayRef<std::string> names) {
  bool needsNewerVersion = ptxVersion(edited) > ptxVersion(original);
  std::vector<Statement> old = takeStatements(original);
  llvm::StringMap<Statement *> byKey;
  for (Statement &statement : old)
    byKey.try_emplace(statement.name.empty() ? statement.tokens[0].str()
                                             : statement.key(),
                      &statement);
  // All must be declared before their first use, so the additions and the
  // edited kernels go to the end.
  std::string moved;
  for (const Statement &statement : takeStatements(edited)) {
    if (statement.tokens[0] == ".version" && needsNewerVersion &&
        byKey.contains(".version"))
      byKey[".version"]->text = statement.text;
    if (statement.name.empty() ||
        (statement.isKernel() && !llvm::is_contained(names, statement.name)))
      continue;
    Statement *namesake = byKey.lookup(statement.key());
    if (namesake && namesake->tokens == statement.tokens)
      continue;
    if (namesake && !statement.isKernel())
      return fail({.message = text("'{0}' differs from the image's, which its "
                                   "other kernels may use; rename it, or patch "
                                   "with all of the image's kernels",
                                   statement.name),
                   .anchors = {statement.name.str()}});
    if (namesake)
      namesake->text = "";
    moved += statement.text;
  }
  std::string merged;
  for (const Statement &statement : old)
    merged += statement.text;
  return merged + moved + original.str();
}

} // namespace kiln
