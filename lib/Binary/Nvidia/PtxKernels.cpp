#include "Binary/Nvidia/PtxKernels.h"

#include "Binary/Nvidia/Ptx.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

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
  bool isFunction() const {
    return isKernel() || llvm::is_contained(tokens, ".func");
  }
  bool isPrototype() const { return tokens.back() == ";" && isFunction(); }
  std::string key() const { return (name + (isPrototype() ? ";" : "")).str(); }
};

} // namespace

/// The first word that is neither a directive nor in parentheses.
static StringRef nameIn(llvm::ArrayRef<StringRef> tokens) {
  int depth = 0;
  for (StringRef token : tokens) {
    depth += (token == "(") - (token == ")");
    if (depth == 0 && isPtxWordLetter(token[0]) && !llvm::isDigit(token[0]))
      return token;
  }
  return "";
}

/// Takes tokens up to the end of the statement that `tokens` starts.
static void finishStatement(StringRef &rest, std::vector<StringRef> &tokens) {
  int depth = 0;
  bool hasInitializer = false;
  for (StringRef token; !(token = takePtxToken(rest)).empty();) {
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
    Statement statement{.tokens = {takePtxToken(rest)}};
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

std::map<std::string, StringRef> ptxFunctions(StringRef ptx) {
  std::map<std::string, StringRef> functions;
  for (const Statement &statement : takeStatements(ptx))
    if (statement.isFunction() && !statement.isPrototype())
      functions[statement.name.str()] = statement.text.substr(
          statement.tokens[0].data() - statement.text.data());
  return functions;
}

std::string keepPtxKernels(StringRef ptx, llvm::ArrayRef<std::string> names) {
  llvm::StringSet<> wanted(llvm::from_range, names);
  std::string kept;
  for (const Statement &statement : takeStatements(ptx))
    if (!statement.isKernel() || wanted.contains(statement.name))
      kept += statement.text;
  return kept.append(ptx);
}

llvm::Expected<std::string>
replacePtxKernels(StringRef original, StringRef edited,
                  llvm::ArrayRef<std::string> names) {
  llvm::StringSet<> wanted(llvm::from_range, names);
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
        (statement.isKernel() && !wanted.contains(statement.name)))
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
