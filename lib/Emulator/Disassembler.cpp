#include "Emulator/Disassembler.h"

#include "Binary/DecoderInput.h"
#include "Emulator/Numbers.h"

#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/TargetParser.h"

namespace kiln::emulator {

static llvm::Triple triple() { return llvm::Triple("amdgcn-amd-amdhsa"); }

static const llvm::Target &backEnd() {
  static const llvm::Target *target = [] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple(), error);
  }();
  return *target;
}

llvm::Expected<Isa> isaOf(const Target &target) {
  unsigned generation = llvm::AMDGPU::getIsaVersion(target.chip()).Major;
  if (!target.amd || generation < 9 || generation > 11)
    return fail("{0} is not emulated; the emulator covers gfx9, gfx10 and "
                "gfx11",
                target.chip());
  std::unique_ptr<llvm::MCSubtargetInfo> chip(
      backEnd().createMCSubtargetInfo(triple(), target.chip(), ""));
  return Isa{.generation = generation,
             .loadsWholeRegisters =
                 target.amd->hasSramEcc() && target.sramEcc.value_or(true),
             .architectedScratch =
                 chip->checkFeatures("+architected-flat-scratch"),
             .packedWorkItemIds = chip->checkFeatures("+packed-tid"),
             .standardFloat8 = chip->checkFeatures("+gfx950-insts")};
}

static std::string featuresOf(const Isa &isa) {
  // Without true16, "v1.h" would be printed as "v129".
  return text("+wavefrontsize{0}{1}", isa.waveSize,
              isa.generation == 11 ? ",+real-true16" : "");
}

struct Disassembler::Parts {
  Parts(const Target &target, const Isa &isa)
      : registers(backEnd().createMCRegInfo(triple())),
        syntax(backEnd().createMCAsmInfo(*registers, triple(), options)),
        chip(backEnd().createMCSubtargetInfo(triple(), target.chip(),
                                             featuresOf(isa))),
        opcodes(backEnd().createMCInstrInfo()),
        context(triple(), &roomySyntax, registers.get(), chip.get()),
        decoder(backEnd().createMCDisassembler(*chip, context)),
        printer(backEnd().createMCInstPrinter(triple(), 0, *syntax, *opcodes,
                                              *registers)) {}

  /// Returns the size, or 0.
  uint64_t print(const DecoderInput &input, std::string &line) const {
    llvm::MCInst decoded;
    uint64_t size = 0;
    llvm::raw_null_ostream comments;
    if (decoder->getInstruction(decoded, size, input.bytes(), 0, comments) !=
            llvm::MCDisassembler::Success ||
        size > syntax->getMaxInstLength(chip.get()))
      return 0;
    llvm::raw_string_ostream stream(line);
    printer->printInst(&decoded, 0, "", *chip, stream);
    return size;
  }

  llvm::MCTargetOptions options;
  std::unique_ptr<llvm::MCRegisterInfo> registers;
  std::unique_ptr<llvm::MCAsmInfo> syntax;
  std::unique_ptr<llvm::MCSubtargetInfo> chip;
  std::unique_ptr<llvm::MCInstrInfo> opcodes;
  RoomySyntax roomySyntax;
  llvm::MCContext context;
  std::unique_ptr<llvm::MCDisassembler> decoder;
  std::unique_ptr<llvm::MCInstPrinter> printer;
};

Disassembler::Disassembler(const Target &target, const Isa &isa)
    : generation(isa.generation), parts(std::make_unique<Parts>(target, isa)) {}

Disassembler::~Disassembler() = default;

bool Disassembler::print(llvm::ArrayRef<uint8_t> bytes,
                         Instruction &instruction) const {
  DecoderInput input(bytes, generation);
  if (input.hasReservedSelector())
    return false;
  DecoderInput::Words &words = input.words;

  std::string line;
  uint64_t size = parts->print(input, line);
  // From gfx10 on, `v_cmpx` ignores its destination field. LLVM decodes it only
  // with EXEC there, although older versions wrote 0.
  if (constexpr uint32_t longComparison = 0xd4;
      size == 0 && generation > 9 && words[0] >> 24 == longComparison) {
    words[0] = (words[0] & ~0xffU) | sgpr::exec;
    size = parts->print(input, line);
    if (!llvm::StringRef(line).contains("v_cmpx_"))
      return false;
  }
  if (size == 0 || size > bytes.size())
    return false;
  input.mend(line, size);
  instruction.size = size;
  instruction.text = llvm::StringRef(line).trim();
  return true;
}

} // namespace kiln::emulator
