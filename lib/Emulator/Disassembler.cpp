#include "Emulator/Disassembler.h"

#include "Emulator/Numbers.h"

namespace kiln::emulator {

llvm::Expected<Isa> isaOf(const Target &target) {
  ChipTables chip(target, "");
  unsigned generation = chip.generation;
  if (generation < 9 || generation > 11)
    return fail("{0} is not emulated; the emulator covers gfx9, gfx10 and "
                "gfx11",
                target.chip());
  return Isa{.generation = generation,
             .loadsWholeRegisters =
                 target.amd->hasSramEcc() && target.sramEcc.value_or(true),
             .architectedScratch = chip.has("architected-flat-scratch"),
             .packedWorkItemIds = chip.has("packed-tid"),
             .standardFloat8 = chip.has("gfx950-insts")};
}

static std::string featuresOf(const Isa &isa) {
  // Without true16, "v1.h" would be printed as "v129".
  return text("+wavefrontsize{0}{1}", isa.waveSize,
              isa.generation == 11 ? ",+real-true16" : "");
}

Disassembler::Disassembler(const Target &target, const Isa &isa)
    : tables(target, featuresOf(isa)), reader(tables) {}

bool Disassembler::print(llvm::ArrayRef<uint8_t> bytes,
                         Instruction &instruction) const {
  DecoderInput input(bytes, tables.generation);
  auto read = [&] {
    std::optional<DecodedInstruction> decoded = reader.decode(input);
    if (!decoded || !decoded->isValid || decoded->size > bytes.size())
      return false;
    instruction.size = decoded->size;
    instruction.text = reader.print(*decoded, input);
    return true;
  };
  if (read())
    return true;
  // From gfx10 on, `v_cmpx` ignores its destination field. LLVM decodes it only
  // with EXEC there, although older versions wrote 0.
  constexpr uint32_t longComparison = 0xd4;
  if (tables.generation < 10 || input.words[0] >> 24 != longComparison)
    return false;
  input.words[0] = (input.words[0] & ~0xffU) | sgpr::exec;
  return read() && instruction.text.starts_with("v_cmpx_");
}

} // namespace kiln::emulator
