// LLVM promises nothing about the text of another version's IR. This rewrites
// the spellings that changed between LLVM 22 and 24, and keeps their meaning.
// What has no other spelling stays, for the parser to refuse.
#pragma once

#include "IrText/Tokens.h"

namespace kiln::irtext {

/// `source` as the LLVM of that major version has to read it, line for line;
/// nothing if it needs no change.
std::optional<std::string> respell(llvm::StringRef source, unsigned version);

/// Erases the `uselistorder` directives, which an edit easily outdates. They
/// have then served their purpose, which is to give the same code again.
void eraseUseOrders(Editor &tokens, bool onlyOfAssembly = false);
std::string withoutUseOrders(llvm::StringRef source);

/// LLVM prints the order of the uses of inline assembly, but cannot read it.
std::string madeReadable(std::string printed);

// The parts of `respell`.
/// Writes floating-point constants as LLVM 22 and earlier do.
void respellFloats(Editor &tokens);
void respellAttributes(Editor &tokens, unsigned version);
void respellIntrinsics(Editor &tokens, unsigned version);

} // namespace kiln::irtext
