#pragma once

#include "Emulator/BoundInstruction.h"
#include "Emulator/Numbers.h"
#include "Isa/Statement.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Twine.h"

namespace kiln::emulator {

/// Hands a statement's operands and modifiers to its opcode. Whatever the
/// opcode does not take refuses the instruction, so nothing is ever ignored.
class Binder {
public:
  Binder(const Config &config, isa::Statement statement, uint32_t firstWord,
         BoundInstruction &instruction)
      : config(config), firstWord(firstWord), instruction(instruction),
        statement(std::move(statement)) {}

  llvm::StringRef mnemonic() const { return statement.mnemonic; }
  size_t operandsLeft() const { return statement.operands.size() - taken; }

  /// The next operand. A constant becomes the bits that it has as a `type`.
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

  /// Says that the instruction touches only `part` of an operand, and returns
  /// that. It may say so several times. With an absent part, the action checks
  /// the use itself.
  Operand narrow(const RegisterUse &whole, Operand part);
  /// Refuses anything but `count` vector registers.
  Operand requireVector(Operand operand, unsigned count);
  Operand vcc() const {
    return Operand::scalar(sgpr::vcc, config.waveSize / 32);
  }

  /// Each of these takes the modifier, if it is there.
  std::optional<llvm::StringRef> word(llvm::StringRef name);
  bool flag(llvm::StringRef name) { return word(name).has_value(); }
  std::optional<int64_t> number(llvm::StringRef name);
  llvm::SmallVector<unsigned, 8> list(llvm::StringRef name);
  /// A list of 0s and 1s, with its first in bit 0.
  unsigned bits(llvm::StringRef name, unsigned otherwise = 0);

  /// `what` is not emulated. The first refusal counts.
  void refuse(const llvm::Twine &what);
  /// Takes over from the binder of a dual instruction's other half.
  void absorb(Binder &other);
  /// What was refused or left over; empty if nothing was.
  std::string finish();
  /// Gives the instruction its uses, once all operands are taken.
  void listUses();

  const Config &config;
  const uint32_t firstWord;
  BoundInstruction &instruction;

private:
  Operand plain(Operand operand);
  Operand resolve(llvm::StringRef word) const;
  void refuseLastOperand();

  isa::Statement statement;
  size_t taken = 0;
  struct Narrowed {
    RegisterUse whole;
    Operand part;
  };
  llvm::SmallVector<Narrowed, 4> narrowed;
  std::string refusal;
};

} // namespace kiln::emulator
