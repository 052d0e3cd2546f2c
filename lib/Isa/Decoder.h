#pragma once

#include "Isa/ChipTables.h"
#include "Isa/DecoderInput.h"
#include "Isa/Describer.h"

#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCInstPrinter.h"

namespace kiln::isa {

/// Instructions from bytes, by LLVM's disassembler. Not thread-safe.
class Decoder {
public:
  /// `tables` must outlive this.
  explicit Decoder(const ChipTables &tables);

  /// The instruction that `code`, of four bytes or more, starts with. If it is
  /// `Unknown`, its size is a guess. Printing it is most of the work.
  Instruction decode(llvm::StringRef code, bool withText = true);

private:
  struct Reader {
    const llvm::MCSubtargetInfo *subtarget = nullptr;
    std::unique_ptr<llvm::MCDisassembler> disassembler;
  };
  Instruction read(const Reader &reader, const DecoderInput &input,
                   size_t available, bool withText);
  const Reader &readerOfHalves();

  /// LLVM crashes when it finds no room for a literal, so it is always given
  /// some.
  struct RoomySyntax : llvm::MCAsmInfo {
    RoomySyntax() { MaxInstLength = sizeof(DecoderInput::Words); }
  };

  const ChipTables &tables;
  RoomySyntax roomySyntax;
  llvm::MCContext context;
  std::unique_ptr<llvm::MCSubtargetInfo> withHalves;
  Reader usual, ofHalves;
  std::unique_ptr<llvm::MCInstPrinter> printer;
  Describer describer;
};

} // namespace kiln::isa
