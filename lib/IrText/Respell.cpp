#include "IrText/Respell.h"

#include "llvm/ADT/STLExtras.h"

namespace kiln::irtext {

/// These only allow optimisations, so the code means the same without them.
static void dropFlagsOfConversion(Editor &tokens, size_t opcode) {
  for (size_t index = opcode + 1;
       llvm::is_contained<Token>({"fast", "nnan", "ninf", "nsz", "arcp",
                                  "contract", "afn", "reassoc", "nneg"},
                                 tokens[index]);
       ++index)
    if (tokens[index] != "nneg")
      tokens.erase(index, index);
}

/// LLVM 23 writes `module asm` once, with the chip and then all the lines. The
/// assembler is given the module's chip anyway.
static void splitModuleAssembly(Editor &tokens, size_t index) {
  if (tokens[index] == "(") {
    size_t last = tokens.closing(index);
    tokens.erase(index, last);
    index = last + 1;
  }
  while (tokens[++index].starts_with("\""))
    tokens.insertBefore(index, "module asm");
}

static void respellSyntax(Editor &tokens) {
  for (size_t index = 0; index < tokens.size(); ++index) {
    if (tokens[index] == "sitofp" || tokens[index] == "uitofp")
      dropFlagsOfConversion(tokens, index);
    else if (tokens[index] == "module" && tokens[index + 1] == "asm")
      splitModuleAssembly(tokens, index + 2);
  }
}

void eraseUseOrders(Editor &tokens, bool onlyOfAssembly) {
  for (size_t index = 0; index < tokens.size(); ++index) {
    if (!tokens[index].starts_with("uselistorder") ||
        (onlyOfAssembly && tokens[index + 2] != "asm"))
      continue;
    size_t list = index;
    while (list < tokens.size() &&
           (tokens[list] != "{" || tokens[list - 1] != ","))
      ++list;
    tokens.erase(index, tokens.closing(list));
    index = list;
  }
}

std::string withoutUseOrders(llvm::StringRef source) {
  Editor tokens(source);
  eraseUseOrders(tokens);
  return tokens.result();
}

std::string madeReadable(std::string printed) {
  if (!llvm::StringRef(printed).contains("uselistorder ptr asm"))
    return printed;
  Editor tokens(printed);
  eraseUseOrders(tokens, /*onlyOfAssembly=*/true);
  return tokens.result();
}

std::optional<std::string> respell(llvm::StringRef source, unsigned version) {
  Editor tokens(source);
  if (version < 23) {
    respellFloats(tokens);
    respellSyntax(tokens);
  }
  respellAttributes(tokens, version);
  respellIntrinsics(tokens, version);
  if (!tokens.hasChanges())
    return std::nullopt;
  return tokens.result();
}

} // namespace kiln::irtext
