#include "Emulator/Disassembler.h"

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

/// An instruction and what follows it, with zeros past the end of the code.
using Words = std::array<U32, 8>;

namespace {
/// LLVM crashes when it finds no room for a literal, so it is always given
/// some.
struct RoomySyntax : llvm::MCAsmInfo {
  RoomySyntax() { MaxInstLength = sizeof(Words); }
};
} // namespace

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
  uint64_t print(const Words &words, std::string &line) const {
    llvm::MCInst decoded;
    uint64_t size = 0;
    llvm::raw_null_ostream comments;
    llvm::ArrayRef bytes(reinterpret_cast<const uint8_t *>(words.data()),
                         sizeof words);
    if (decoder->getInstruction(decoded, size, bytes, 0, comments) !=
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

/// Values of the first source in VOP1, VOP2 and VOPC that call for a second
/// word.
enum : U32 { Dpp8 = 0xe9, Dpp8Inactive = 0xea, Sdwa = 0xf9, Dpp = 0xfa };

static bool isShortVector(const Words &words) { return words[0] >> 31 == 0; }

/// LLVM crashes when it prints these.
static bool hasReservedSelector(const Words &words) {
  constexpr U32 comparison = 0x3e;
  if (!isShortVector(words) || bitField(words[0], 0, 9) != Sdwa)
    return false;
  auto isReserved = [&](U32 offset, U32 width) {
    return bitField(words[1], offset, width) == lowBits(width);
  };
  return isReserved(16, 3) || isReserved(24, 3) ||
         (words[0] >> 25 != comparison &&
          (isReserved(8, 3) || isReserved(11, 2)));
}

/// The word that would be the literal, in the encodings where one may be
/// mandatory: VOP2, the scalar ones and VOPD. 0 in the others.
static size_t literalPosition(const Words &words, unsigned generation) {
  if (isShortVector(words))
    return !llvm::is_contained<U32>({Dpp8, Dpp8Inactive, Sdwa, Dpp},
                                    bitField(words[0], 0, 9));
  if (words[0] >> 30 == 0b10)
    return 1;
  return generation == 11 && words[0] >> 26 == 0b110010 ? 2 : 0;
}

bool Disassembler::print(llvm::ArrayRef<uint8_t> bytes,
                         Instruction &instruction) const {
  Words words = {};
  std::memcpy(words.data(), bytes.data(), std::min(bytes.size(), sizeof words));
  if (hasReservedSelector(words))
    return false;

  // LLVM takes a mandatory literal from 128 to 255, as in `v_fmaak_f32`, for
  // the code of an inline constant. It is shown another, and the text mended.
  constexpr U32 standIn = 0x5aa5;
  size_t position = literalPosition(words, generation);
  U32 literal = words[position];
  bool isReplaced = position > 0 && literal >> 7 == 1;
  if (isReplaced)
    words[position] = standIn;

  std::string line;
  uint64_t size = parts->print(words, line);
  // From gfx10 on, `v_cmpx` ignores its destination field. LLVM decodes it only
  // with EXEC there, although older versions wrote 0.
  if (constexpr U32 longComparison = 0xd4;
      size == 0 && generation > 9 && words[0] >> 24 == longComparison) {
    words[0] = (words[0] & ~0xffU) | sgpr::exec;
    size = parts->print(words, line);
    if (!llvm::StringRef(line).contains("v_cmpx_"))
      return false;
  }
  if (size == 0 || size > bytes.size())
    return false;
  if (std::string shown = text("{0:x}", standIn);
      isReplaced && size > 4 * position)
    for (size_t at = 0; (at = line.find(shown)) != std::string::npos;)
      line.replace(at, shown.size(), text("{0:x}", literal));
  instruction.size = size;
  instruction.text = llvm::StringRef(line).trim();
  return true;
}

} // namespace kiln::emulator
