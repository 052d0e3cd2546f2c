#include "Isa/InstructionReader.h"

#include "llvm/ADT/SmallString.h"

namespace kiln {

InstructionReader::InstructionReader(const ChipTables &tables)
    : tables(tables), context(tables.triple, &roomySyntax,
                              tables.registers.get(), tables.subtarget.get()),
      disassembler(
          tables.backEnd.createMCDisassembler(*tables.subtarget, context)),
      printer(tables.backEnd.createMCInstPrinter(
          tables.triple, 0, *tables.syntax, *tables.instructions,
          *tables.registers)) {}

std::optional<DecodedInstruction>
InstructionReader::decode(const DecoderInput &input) const {
  if (input.hasReservedSelector())
    return std::nullopt;
  DecodedInstruction decoded;
  llvm::raw_null_ostream comments;
  auto status = disassembler->getInstruction(decoded.instruction, decoded.size,
                                             input.bytes(), 0, comments);
  if (status == llvm::MCDisassembler::Fail)
    return std::nullopt;
  decoded.isValid =
      status == llvm::MCDisassembler::Success &&
      decoded.size <= tables.syntax->getMaxInstLength(tables.subtarget.get());
  return decoded;
}

std::string InstructionReader::print(const DecodedInstruction &decoded,
                                     const DecoderInput &input) const {
  llvm::SmallString<128> printed;
  llvm::raw_svector_ostream stream(printed);
  printer->printInst(&decoded.instruction, 0, "", *tables.subtarget, stream);
  std::ranges::replace(printed, '\n', ' ');
  std::string line = printed.str().trim().str();
  input.mend(line, decoded.size);
  return line;
}

} // namespace kiln
