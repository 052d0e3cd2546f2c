// An instruction as LLVM prints it. The text is the one form with named parts
// that LLVM offers: its tables of operand names are not installed.
#pragma once

#include "Emulator/Isa.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

namespace kiln::emulator {

struct Operand {
  enum Kind : uint8_t {
    /// `off`.
    Absent,
    Scalar,
    Vector,
    /// Bits that stand as they are.
    Constant,
    /// 32 bits that the operand's type may widen.
    Literal,
    /// An inline constant such as 0.5; `value` holds a double.
    Real,
    Unknown
  };
  enum Part : uint8_t { Low = 1, High = 2, Whole = 3 };

  Kind kind = Absent;
  Part part = Whole;
  bool negated = false;
  bool absolute = false;
  bool signExtended = false;
  uint16_t index = 0;
  uint16_t count = 1;
  uint64_t value = 0;

  static Operand scalar(unsigned index, unsigned count = 1) {
    return {.kind = Scalar, .index = uint16_t(index), .count = uint16_t(count)};
  }
  static Operand constant(uint64_t value) {
    return {.kind = Constant, .value = value};
  }
};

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
Operand parseOperand(llvm::StringRef word, const Isa &isa);

} // namespace kiln::emulator
