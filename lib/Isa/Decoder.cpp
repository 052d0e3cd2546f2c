#include "Isa/Decoder.h"

#include "Support/Assert.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"

using llvm::StringRef;
using llvm::support::endian::read32le;

namespace kiln::isa {

Decoder::Decoder(const ChipTables &tables)
    : tables(tables), context(tables.triple, &roomySyntax,
                              tables.registers.get(), tables.subtarget.get()),
      usual{tables.subtarget.get(), std::unique_ptr<llvm::MCDisassembler>(
                                        tables.backEnd.createMCDisassembler(
                                            *tables.subtarget, context))},
      printer(tables.backEnd.createMCInstPrinter(
          tables.triple, 0, *tables.syntax, *tables.instructions,
          *tables.registers)),
      describer(*tables.instructions, *tables.registers, *tables.subtarget) {}

/// The size of an instruction that LLVM does not know, going by the encoding
/// that its top bits select. A wrong guess loses no bytes.
static size_t guessSize(StringRef code, unsigned generation) {
  constexpr unsigned literal = 255;
  unsigned encoding = read32le(code.data()) >> 26;
  if (encoding < 0b110000 || code.size() < 8)
    return 4;
  if (code.size() < 12 || generation < 10)
    return 8;
  // VBUFFER, VIMAGE, VSAMPLE and VFLAT.
  if (generation >= 12 &&
      llvm::is_contained({0b110001U, 0b110100U, 0b111001U, 0b111011U},
                         encoding))
    return 12;
  uint32_t sources = read32le(code.data() + 4);
  bool isVop3 = encoding == 0b110101 || encoding == 0b110011;
  for (unsigned shift : {0, 9, 18})
    if (isVop3 && (sources >> shift & 0x1FF) == literal)
      return 12;
  return 8;
}

/// On gfx12, later LLVMs than this one name the halves of registers.
const Decoder::Reader &Decoder::readerOfHalves() {
  if (!withHalves) {
    withHalves = std::make_unique<llvm::MCSubtargetInfo>(*tables.subtarget);
    withHalves->ApplyFeatureFlag("+real-true16");
    ofHalves.subtarget = withHalves.get();
    ofHalves.disassembler.reset(
        tables.backEnd.createMCDisassembler(*withHalves, context));
  }
  return ofHalves;
}

Instruction Decoder::read(const Reader &reader, const DecoderInput &input,
                          size_t available, bool withText) {
  if (input.hasReservedSelector())
    return {};
  llvm::MCInst decoded;
  uint64_t size = 0;
  llvm::raw_null_ostream comments;
  auto status = reader.disassembler->getInstruction(decoded, size,
                                                    input.bytes(), 0, comments);
  if (status == llvm::MCDisassembler::Fail || size > available)
    return {};

  Instruction instruction = describer.describe(decoded);
  instruction.size = size;
  instruction.encoding =
      llvm::Make_64(size > 4 ? input.words[1] : 0, input.words[0]);
  instruction.isValid =
      status == llvm::MCDisassembler::Success &&
      size <= tables.syntax->getMaxInstLength(tables.subtarget.get());
  if (withText) {
    llvm::SmallString<128> printed;
    llvm::raw_svector_ostream stream(printed);
    printer->printInst(&decoded, 0, "", *reader.subtarget, stream);
    std::ranges::replace(printed, '\n', ' ');
    instruction.text = printed.str().trim();
    input.mend(instruction.text, size);
  }
  return instruction;
}

Instruction Decoder::decode(StringRef code, bool withText) {
  KILN_ASSERT(code.size() >= 4);
  DecoderInput input(llvm::arrayRefFromStringRef(code), tables.generation);
  Instruction instruction = read(usual, input, code.size(), withText);
  if (instruction.kind == Instruction::Unknown && tables.generation >= 12)
    instruction = read(readerOfHalves(), input, code.size(), withText);
  // From gfx10 on, `v_cmpx` ignores its destination field. LLVM accepts it only
  // with EXEC there, although older versions wrote 0.
  constexpr uint32_t longComparison = 0xd4;
  if (!instruction.isValid && tables.generation >= 10 &&
      input.words[0] >> 24 == longComparison) {
    input.words[0] = (input.words[0] & ~0xffU) | sgpr::exec;
    if (Instruction mended = read(usual, input, code.size(), withText);
        mended.isValid && mended.opcode.starts_with("V_CMPX_"))
      return mended;
  }
  if (instruction.kind == Instruction::Unknown)
    instruction.size = guessSize(code, tables.generation);
  return instruction;
}

} // namespace kiln::isa
