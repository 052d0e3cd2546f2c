#include "Emulator/Code.h"

#include "Emulator/Opcodes.h"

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
#include "llvm/Support/Endian.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/TargetParser.h"

using llvm::support::endian::read32le;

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

// LLVM's disassembler crashes on some bytes that no assembler writes. The next
// two definitions keep those from it.

/// It crashes when it finds no room for a literal, so it is always given some.
constexpr size_t paddedLength = 32;
namespace {
struct RoomySyntax : llvm::MCAsmInfo {
  RoomySyntax() { MaxInstLength = paddedLength; }
};
} // namespace

/// It cannot print the reserved values of SDWA's selectors.
static bool hasReservedSelector(U32 first, U32 second) {
  constexpr U32 sdwa = 0xf9;
  constexpr U32 comparison = 0x3e;
  if (first >> 31 || bitField(first, 0, 9) != sdwa)
    return false;
  bool badResult = bitField(second, 8, 3) == 7 || bitField(second, 11, 2) == 3;
  return (badResult && first >> 25 != comparison) ||
         bitField(second, 16, 3) == 7 || bitField(second, 24, 3) == 7;
}

struct Code::Disassembler {
  Disassembler(const Target &target, const Isa &isa)
      : registers(backEnd().createMCRegInfo(triple())),
        syntax(backEnd().createMCAsmInfo(*registers, triple(), options)),
        chip(backEnd().createMCSubtargetInfo(triple(), target.chip(),
                                             featuresOf(isa))),
        opcodes(backEnd().createMCInstrInfo()),
        context(triple(), &roomySyntax, registers.get(), chip.get()),
        decoder(backEnd().createMCDisassembler(*chip, context)),
        printer(backEnd().createMCInstPrinter(triple(), 0, *syntax, *opcodes,
                                              *registers)) {}

  /// Sets the instruction's size and text, if `bytes` begin with one.
  bool print(llvm::ArrayRef<uint8_t> bytes, Instruction &instruction) const {
    std::array<uint8_t, paddedLength> padded = {};
    llvm::copy(bytes.take_front(paddedLength), padded.begin());
    if (hasReservedSelector(read32le(&padded[0]), read32le(&padded[4])))
      return false;
    llvm::MCInst decoded;
    uint64_t size = 0;
    llvm::raw_null_ostream comments;
    if (decoder->getInstruction(decoded, size, padded, instruction.address,
                                comments) != llvm::MCDisassembler::Success ||
        size > std::min<size_t>(bytes.size(),
                                syntax->getMaxInstLength(chip.get())))
      return false;
    std::string line;
    llvm::raw_string_ostream stream(line);
    printer->printInst(&decoded, instruction.address, "", *chip, stream);
    instruction.size = size;
    instruction.text = llvm::StringRef(line).trim();
    return true;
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

Code::Code(const Target &target, const Isa &isa, std::vector<Segment> segments)
    : isa(isa), segments(std::move(segments)),
      disassembler(std::make_unique<Disassembler>(target, isa)) {}

Code::~Code() = default;

/// From gfx10 on, `v_cmpx` ignores its destination field. LLVM decodes it only
/// with EXEC there, although older versions wrote 0.
static llvm::SmallVector<uint8_t, 16>
withExecAsResult(llvm::ArrayRef<uint8_t> bytes) {
  llvm::SmallVector<uint8_t, 16> changed(bytes.take_front(16));
  constexpr uint8_t vop3Comparison = 0xd4;
  if (changed[3] == vop3Comparison)
    changed[0] = sgpr::exec;
  return changed;
}

void Code::decode(llvm::ArrayRef<uint8_t> bytes, Instruction &instruction) {
  uint32_t firstWord = read32le(bytes.data());
  std::string problem;
  bool isValid = disassembler->print(bytes, instruction) ||
                 (isa.generation > 9 &&
                  disassembler->print(withExecAsResult(bytes), instruction) &&
                  instruction.text.starts_with("v_cmpx_"));
  if (!isValid) {
    instruction.text = text(".long {0:x8}", firstWord);
    problem = "these bytes are not an instruction";
  } else if (std::string refused = bind(isa, firstWord, instruction);
             !refused.empty()) {
    problem = refused + " is not emulated";
  }
  if (problem.empty())
    return;
  instruction.uses.clear();
  instruction.vectorRegisters = 0;
  instruction.action = [problem](Wave &wave) { wave.fail(problem); };
}

const Instruction *Code::at(uint64_t address) {
  std::scoped_lock lock(mutex);
  if (auto found = decoded.find(address); found != decoded.end())
    return &found->second;
  for (const Segment &segment : segments) {
    uint64_t offset = address - segment.address;
    if (address % 4 || offset >= segment.bytes.size() ||
        segment.bytes.size() - offset < 4)
      continue;
    Instruction &instruction = decoded[address];
    instruction.address = address;
    decode(segment.bytes.drop_front(offset), instruction);
    return &instruction;
  }
  return nullptr;
}

} // namespace kiln::emulator
