#pragma once

#include "Emulator/Instruction.h"
#include "Isa/InstructionReader.h"
#include "Target/Target.h"

namespace kiln::emulator {

/// The traits that all kernels for an AMD chip share, or why it is not
/// emulated.
llvm::Expected<Isa> isaOf(const Target &target);

/// LLVM's disassembler, kept from the bytes that it misreads or crashes on. Not
/// thread-safe.
class Disassembler {
public:
  Disassembler(const Target &target, const Isa &isa);

  /// Sets the instruction's size and text, if `bytes` begin with one.
  bool print(llvm::ArrayRef<uint8_t> bytes, Instruction &instruction) const;

private:
  ChipTables tables;
  InstructionReader reader;
};

} // namespace kiln::emulator
