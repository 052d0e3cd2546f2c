#pragma once

#include "Emulator/Instruction.h"
#include "Emulator/Numbers.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Twine.h"

namespace kiln::emulator {

/// Hands a statement's operands and modifiers to its opcode, and records which
/// registers it uses. Whatever the opcode does not take refuses the
/// instruction, so nothing is ever ignored.
class Binder {
public:
  Binder(const Isa &isa, Statement statement, uint32_t firstWord,
         Instruction &instruction)
      : isa(isa), firstWord(firstWord), instruction(instruction),
        statement(std::move(statement)) {}

  llvm::StringRef mnemonic() const { return statement.mnemonic; }
  size_t operandsLeft() const { return statement.operands.size() - taken; }

  /// The next operand, which is not recorded as used. A constant becomes the
  /// bits that it has as a `type`.
  Operand take(Type type = Type::U32);
  /// The next operand, as a plain source of any kind.
  Operand read(Type type = Type::U32);
  /// The next operand, which must be a constant or scalar registers.
  Operand readScalar(Type type = Type::U32);
  Operand readVector(unsigned count = 1);
  Operand writeScalar();
  Operand writeVector(unsigned count = 1);
  /// For an operand that is read from `firstWord`.
  void skipOperand() { taken += operandsLeft() > 0; }
  void skipAll();

  /// For operands that are implied, or come from `take`.
  Operand reads(Operand operand);
  Operand writes(Operand operand);
  /// For registers whose use the action checks itself.
  Operand allocates(Operand operand);
  /// Refuses anything but `count` vector registers.
  Operand requireVector(Operand operand, unsigned count);
  Operand vcc() const { return Operand::scalar(sgpr::vcc, isa.waveSize / 32); }

  /// Each of these takes the modifier, if it is there.
  std::optional<llvm::StringRef> word(llvm::StringRef name);
  bool flag(llvm::StringRef name) { return word(name).has_value(); }
  std::optional<int64_t> number(llvm::StringRef name);
  llvm::SmallVector<unsigned, 8> list(llvm::StringRef name);
  /// A list of 0s and 1s, with its first in bit 0.
  unsigned bits(llvm::StringRef name, unsigned otherwise = 0);

  /// `what` is not emulated. The first refusal counts.
  void refuse(const llvm::Twine &what);
  /// What was refused or left over; empty if nothing was.
  std::string finish();

  const Isa &isa;
  const uint32_t firstWord;
  Instruction &instruction;

private:
  Operand plain(Operand operand);
  void record(Operand operand, bool writes);
  void refuseLastOperand();

  Statement statement;
  size_t taken = 0;
  std::string refusal;
};

} // namespace kiln::emulator
