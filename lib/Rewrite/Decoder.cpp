#include "Rewrite/Decoder.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/MC/MCInst.h"

using llvm::StringRef;
using llvm::support::endian::read32le;

namespace kiln::disassembly {

Decoder::Decoder(const Target &target, unsigned waveSize, unsigned version)
    : code(target, waveSize, version), reader(code) {}

static Instruction::Kind kindOf(StringRef opcode,
                                const llvm::MCInstrDesc &description) {
  if (!opcode.starts_with("S_"))
    return Instruction::Plain;
  if (llvm::any_of(description.operands(), [](const auto &operand) {
        return operand.OperandType == llvm::MCOI::OPERAND_PCREL;
      }))
    return Instruction::Branch;
  return llvm::StringSwitch<Instruction::Kind>(opcode)
      .StartsWith("S_GETPC_B64", Instruction::GetPc)
      .StartsWith("S_SETPC_B64", Instruction::Jump)
      .StartsWith("S_SWAPPC_B64", Instruction::Jump)
      .StartsWith("S_ENDPGM", Instruction::Jump)
      .StartsWith("S_ADD_PC_I64", Instruction::AddToPc)
      .StartsWith("S_SEXT_I32_I16", Instruction::SignExtend)
      .StartsWith("S_ADD_U32", Instruction::Add)
      .StartsWith("S_ADDC_U32", Instruction::AddCarry)
      .StartsWith("S_SUB_U32", Instruction::Subtract)
      .StartsWith("S_SUBB_U32", Instruction::SubtractBorrow)
      .StartsWith("S_ADD_U64", Instruction::Add64)
      .Default(Instruction::Plain);
}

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

static uint8_t topSgprsFor(StringRef registerName) {
  return llvm::StringSwitch<uint8_t>(registerName)
      .StartsWith("VCC", 2)
      .StartsWith("XNACK_MASK", 4)
      .StartsWith("FLAT_SCR", 6)
      .Default(0);
}

static void describeFlow(StringRef opcode, StringRef firstRegister,
                         Instruction &instruction) {
  bool setsPc = opcode.starts_with("S_SETPC_B64");
  instruction.calls = opcode.starts_with("S_SWAPPC_B64") ||
                      (setsPc && firstRegister != "SGPR30_SGPR31");
  instruction.fallsThrough = !setsPc && !opcode.starts_with("S_ENDPGM") &&
                             !opcode.starts_with("S_BRANCH") &&
                             instruction.kind != Instruction::AddToPc;
}

/// With `hasLane` the operand is a VGPR, and the third one is its lane.
static std::optional<uint16_t> placeOf(const llvm::MCInst &decoded,
                                       const llvm::MCRegisterInfo &registers,
                                       unsigned index, bool hasLane = false) {
  constexpr unsigned lanes = 64;
  if (index >= decoded.size() || !decoded.getOperand(index).isReg())
    return std::nullopt;
  RegisterCounts first = RegisterCounts::of(
      StringRef(registers.getName(decoded.getOperand(index).getReg()))
          .split('_')
          .first);
  if (hasLane && first[Vgprs] && decoded.size() > 2 &&
      decoded.getOperand(2).isImm())
    return Instruction::firstLane + (first[Vgprs] * lanes) +
           (decoded.getOperand(2).getImm() & (lanes - 1));
  return first[Sgprs] ? std::optional(first[Sgprs] - 1) : std::nullopt;
}

static void describeCopy(StringRef opcode, const llvm::MCInst &decoded,
                         unsigned results,
                         const llvm::MCRegisterInfo &registers,
                         Instruction &instruction) {
  bool readsLane = opcode.starts_with("V_READLANE_B32");
  bool writesLane = opcode.starts_with("V_WRITELANE_B32");
  instruction.loads = opcode.starts_with("S_LOAD_");
  if (results > 0)
    instruction.destination = placeOf(decoded, registers, 0, writesLane);
  if (instruction.calls || instruction.loads || readsLane || writesLane ||
      opcode.starts_with("S_MOV_B"))
    instruction.source = placeOf(decoded, registers, results, readsLane);
}

Instruction Decoder::describe(StringRef bytes) const {
  std::optional<DecodedInstruction> read =
      reader.decode({llvm::arrayRefFromStringRef(bytes), code.generation});
  if (!read || read->size > bytes.size())
    return {.size = static_cast<uint8_t>(guessSize(bytes, code.generation))};

  const llvm::MCInst &decoded = read->instruction;
  const llvm::MCInstrDesc &description =
      code.instructions->get(decoded.getOpcode());
  StringRef opcode = code.instructions->getName(decoded.getOpcode());
  Instruction instruction{kindOf(opcode, description),
                          static_cast<uint8_t>(read->size)};
  describeFlow(opcode, "", instruction);
  // Flat instructions list FLAT_SCR whether or not they reach the stack.
  for (auto implicit :
       {description.implicit_uses(), description.implicit_defs()})
    for (llvm::MCPhysReg reg : implicit)
      if (topSgprsFor(code.registers->getName(reg)) == 2)
        instruction.topSgprs = 2;
  for (auto [index, operand] : llvm::enumerate(decoded)) {
    if (!operand.isReg())
      continue;
    StringRef name = code.registers->getName(operand.getReg());
    if (index == 0)
      describeFlow(opcode, name, instruction);
    instruction.registers.add(RegisterCounts::of(name));
    instruction.topSgprs = std::max(instruction.topSgprs, topSgprsFor(name));
    if (index < std::min<size_t>(description.getNumDefs(), 2))
      instruction.written[index] = operand.getReg();
  }
  describeCopy(opcode, decoded, description.getNumDefs(), *code.registers,
               instruction);
  return instruction;
}

Decoder::Entry &Decoder::find(StringRef bytes) {
  uint8_t &size = likelySize[read32le(bytes.data())];
  if (auto found = known.find(bytes.take_front(size));
      found != known.end() && found->second.kind != Instruction::Unknown)
    return *found;
  Instruction instruction = describe(bytes);
  size = instruction.size;
  return *known.try_emplace(bytes.take_front(size), std::move(instruction))
              .first;
}

const Instruction &Decoder::decodeForText(StringRef bytes) {
  Entry &entry = find(bytes);
  if (entry.second.kind == Instruction::Unknown || !entry.second.text.empty())
    return entry.second;
  DecoderInput input(llvm::arrayRefFromStringRef(bytes), code.generation);
  if (std::optional<DecodedInstruction> decoded = reader.decode(input))
    entry.second.text = reader.print(*decoded, input);
  unspelled.push_back(&entry);
  return entry.second;
}

void Decoder::spellAll(const TrialAssembler &assembler) {
  std::vector<StringRef> lines;
  lines.reserve(unspelled.size());
  for (const Entry *entry : unspelled)
    lines.push_back(entry->second.text);
  assembler.encodeLines(lines, [&](size_t line, StringRef bytes) {
    unspelled[line]->second.reencodes = bytes == unspelled[line]->first();
  });
  unspelled.clear();
}

bool Decoder::overwrites(const Instruction &instruction,
                         llvm::MCRegister reg) const {
  return llvm::any_of(instruction.written, [&](llvm::MCRegister written) {
    return written && code.registers->regsOverlap(written, reg);
  });
}

} // namespace kiln::disassembly
