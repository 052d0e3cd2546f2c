#pragma once

#include "Isa/ChipTables.h"
#include "Isa/DecoderInput.h"

#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"

namespace kiln {

struct DecodedInstruction {
  llvm::MCInst instruction;
  uint64_t size = 0;
  /// LLVM holds it to be valid, and not just readable.
  bool isValid = false;
};

/// LLVM's disassembler and printer. Not thread-safe.
class InstructionReader {
public:
  /// `tables` must outlive this.
  explicit InstructionReader(const ChipTables &tables);

  std::optional<DecodedInstruction> decode(const DecoderInput &input) const;
  /// One line, for what `decode` made of `input`.
  std::string print(const DecodedInstruction &decoded,
                    const DecoderInput &input) const;

private:
  /// LLVM crashes when it finds no room for a literal, so it is always given
  /// some.
  struct RoomySyntax : llvm::MCAsmInfo {
    RoomySyntax() { MaxInstLength = sizeof(DecoderInput::Words); }
  };

  const ChipTables &tables;
  RoomySyntax roomySyntax;
  llvm::MCContext context;
  std::unique_ptr<llvm::MCDisassembler> disassembler;
  std::unique_ptr<llvm::MCInstPrinter> printer;
};

} // namespace kiln
