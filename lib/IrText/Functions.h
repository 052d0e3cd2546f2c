// Finds the functions in IR's text, without understanding what they do.
#pragma once

#include "IrText/Tokens.h"

namespace kiln::irtext {

/// The places of a function's tokens.
struct Function {
  /// `define` or `declare`.
  size_t keyword = 0;
  /// The parenthesis of the parameters follows it.
  size_t name = 0;
  /// Where its own attributes are, or could be put.
  size_t attributes = 0;
  /// The opening brace; 0 for a declaration.
  size_t body = 0;
  bool isKernel = false;
};
std::vector<Function> functionsIn(const Editor &tokens);

struct Parameter {
  /// "i32", "ptr addrspace(1)", "<4 x float>".
  std::string type;
  /// "byval(%pair)" or "byref(%pair)", for an aggregate that is passed in
  /// memory.
  std::string inMemory;
};
/// Without those that the compiler added.
std::vector<Parameter> parametersOf(const Editor &tokens,
                                    const Function &function);

/// The last token of the type that starts at `first`.
size_t endOfType(const Editor &tokens, size_t first);

/// `source` with nothing in any function's body.
std::string withoutBodies(llvm::StringRef source);

} // namespace kiln::irtext
