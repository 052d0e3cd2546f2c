// Intrinsics that LLVM 24 renamed, or gave other arguments.

#include "IrText/Respell.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln::irtext {

/// The first token of the call or the declaration of the function at `callee`.
static size_t startOfStatement(const Editor &tokens, size_t callee) {
  size_t index = callee;
  while (index > 0 && tokens[index] != "call" && tokens[index] != "declare")
    --index;
  if (tokens[index] == "declare")
    return index;
  if (tokens[index - 1].ends_with("tail"))
    --index;
  return tokens[index - 1] == "=" ? index - 2 : index;
}

/// The size of a buffer has 32 bits up to LLVM 21, and 64 in 22 and 23. From 24
/// on it has either, and the name says which.
static void respellBufferResource(Editor &tokens, size_t callee,
                                  unsigned version) {
  Token name = tokens[callee];
  std::vector<size_t> arguments = tokens.items(callee + 1);
  bool isNarrow = name.consume_back(".i32");
  if (arguments.size() != 4 || (!isNarrow && !name.consume_back(".i64")))
    return;
  // A module may declare both forms, and a call needs no declaration.
  size_t start = startOfStatement(tokens, callee);
  if (tokens[start] == "declare")
    return tokens.replace(callee, "@unused." + tokens[callee].substr(1).str());
  tokens.replace(callee, name.str());
  if (!isNarrow || version < 22)
    return;

  size_t type = arguments[2];
  size_t value = arguments[3] - 2;
  if (int64_t size = 0; !tokens[value].getAsInteger(10, size)) {
    tokens.replace(value, std::to_string(static_cast<uint32_t>(size)));
  } else if (tokens[value].starts_with("%")) {
    std::string wide = text("%kiln.size.{0}", callee);
    tokens.insertBefore(start,
                        text("{0} = zext i32 {1} to i64", wide, tokens[value]));
    tokens.replace(value, wide);
  }
  // Attributes such as `range` are tied to the type.
  tokens.erase(type, value - 1);
  tokens.replace(type, "i64");
}

/// `llvm.nvvm.fadd.ftz.f32(a, b, i32 1)` was `llvm.nvvm.add.rn.ftz.f(a, b)`.
static void respellRoundedArithmetic(Editor &tokens, size_t callee) {
  // In the order of llvm::RoundingMode.
  constexpr StringRef roundings[] = {"rz", "rn", "rp", "rm"};
  StringRef name = tokens[callee].drop_front(StringRef("@llvm.nvvm.").size());
  StringRef operation = name.split('.').first;
  StringRef modifiers = name.drop_front(operation.size());
  bool isSingle = modifiers.consume_back(".f32");
  std::vector<size_t> arguments = tokens.items(callee + 1);
  size_t end = tokens.closing(callee + 1);
  unsigned rounding = 0;
  if (!llvm::is_contained<StringRef>({"fadd", "fmul", "fma"}, operation) ||
      (!isSingle && !modifiers.consume_back(".f64")) ||
      !llvm::is_contained<StringRef>({"", ".ftz", ".sat", ".ftz.sat"},
                                     modifiers) ||
      arguments.size() != (operation == "fma" ? 4 : 3) ||
      tokens[end - 1].getAsInteger(10, rounding) ||
      rounding >= std::size(roundings))
    return;
  tokens.replace(callee,
                 text("@llvm.nvvm.{0}.{1}{2}.{3}", operation.take_back(3),
                      roundings[rounding], modifiers, isSingle ? "f" : "d"));
  tokens.erase(arguments.back() - 1, end - 1);
}

void respellIntrinsics(Editor &tokens, unsigned version) {
  if (version >= 24)
    return;
  for (size_t index = 0; index < tokens.size(); ++index) {
    Token token = tokens[index];
    if (!token.starts_with("@llvm.") || tokens[index + 1] != "(")
      continue;
    if (token.starts_with("@llvm.amdgcn.make.buffer.rsrc."))
      respellBufferResource(tokens, index, version);
    else if (token.starts_with("@llvm.nvvm.f"))
      respellRoundedArithmetic(tokens, index);
  }
}

} // namespace kiln::irtext
