// An instruction as LLVM prints it. Only the text tells the order in which the
// manuals list the operands, and which modifier is which: LLVM's tables of
// operand names are not installed.
#pragma once

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

namespace kiln::isa {

/// Views into the printed text.
struct Statement {
  struct Modifier {
    llvm::StringRef name;
    /// What follows the colon.
    llvm::StringRef value;
  };

  /// Without the suffixes that name the encoding, such as "_e64".
  llvm::StringRef mnemonic;
  llvm::SmallVector<llvm::StringRef, 6> operands;
  llvm::SmallVector<Modifier, 4> modifiers;
};

Statement parseStatement(llvm::StringRef line);

} // namespace kiln::isa
