// LLVM's `MCInstrDesc` lists an opcode's results, sources and implicit
// registers. Its flags for AMDGPU are in a header that is not installed, so
// they are repeated here. test/Isa runs real code on the emulator, and compares
// what each instruction did with its description.

#include "Isa/Describer.h"

#include "llvm/ADT/StringSwitch.h"

using llvm::StringRef;

namespace kiln::isa {

/// `SIInstrFlags`, of llvm/lib/Target/AMDGPU/SIDefines.h.
namespace flag {
static constexpr uint64_t bit(unsigned number) { return uint64_t(1) << number; }
constexpr uint64_t sdwa = bit(14), dpp = bit(15), transcendental = bit(16);
constexpr uint64_t buffer = bit(17) | bit(18), scalarMemory = bit(19);
constexpr uint64_t image = bit(20) | bit(21) | bit(22), exports = bit(23);
constexpr uint64_t flat = bit(24), shared = bit(25);
constexpr uint64_t global = bit(51), scratch = bit(56);
constexpr uint64_t mfma = bit(54), dot = bit(55), wmma = bit(59) | bit(63);
} // namespace flag

static bool hasAny(StringRef opcode, std::initializer_list<StringRef> parts) {
  return llvm::any_of(parts,
                      [&](StringRef part) { return opcode.contains(part); });
}

static OpcodeFacts::Kind kindOf(StringRef opcode,
                                const llvm::MCInstrDesc &description) {
  using enum OpcodeFacts::Kind;
  if (opcode.starts_with("S_") &&
      llvm::any_of(description.operands(), [](const auto &operand) {
        return operand.OperandType == llvm::MCOI::OPERAND_PCREL;
      }))
    return Branch;
  return llvm::StringSwitch<OpcodeFacts::Kind>(opcode)
      .StartsWith("S_GETPC_B64", GetPc)
      .StartsWith("S_SETPC_B64", Jump)
      .StartsWith("S_SWAPPC_B64", Jump)
      .StartsWith("S_ENDPGM", End)
      .StartsWith("S_ADD_PC_I64", AddToPc)
      .StartsWith("S_SEXT_I32_I16", SignExtend)
      .StartsWith("S_ADD_U32", Add)
      .StartsWith("S_ADDC_U32", AddCarry)
      .StartsWith("S_SUB_U32", Subtract)
      .StartsWith("S_SUBB_U32", SubtractBorrow)
      .StartsWith("S_ADD_U64", Add64)
      .StartsWith("S_MOV_B", ScalarMove)
      .StartsWith("S_LOAD_", ScalarLoad)
      .StartsWith("V_READLANE_B32", ReadLane)
      .StartsWith("V_WRITELANE_B32", WriteLane)
      .StartsWith("S_NOP", Nop)
      .StartsWith("S_WAITCNT_DEPCTR", WaitForAlu)
      .StartsWith("S_WAIT", Wait)
      .StartsWith("S_CLAUSE", Clause)
      .StartsWith("S_BARRIER_SIGNAL", Barrier)
      .StartsWith("S_BARRIER_vi", Barrier)
      .StartsWith("S_BARRIER_gfx", Barrier)
      .StartsWith("S_SETVSKIP", SkipVectors)
      .Default(Plain);
}

static Unit unitOf(StringRef opcode, uint64_t flags) {
  if (flags & flag::scalarMemory)
    return Unit::ScalarMemory;
  if (flags & (flag::buffer | flag::image | flag::global | flag::scratch))
    return Unit::VectorMemory;
  if (flags & flag::flat)
    return Unit::Flat;
  if (flags & flag::shared)
    return Unit::SharedMemory;
  if (flags & flag::exports)
    return Unit::Export;
  // LLVM counts the moves of AGPRs among the matrix instructions.
  if (flags & (flag::mfma | flag::wmma) && !opcode.starts_with("V_ACCVGPR"))
    return Unit::Matrix;
  return opcode.starts_with("V_") ? Unit::Vector : Unit::Scalar;
}

static Events eventsOf(const OpcodeFacts &facts,
                       const llvm::MCInstrDesc &description) {
  StringRef opcode = facts.opcode;
  bool returns =
      description.getNumDefs() > 0 || hasAny(opcode, {"_LOAD_", "GLOBAL_INV"});
  Event transfer = returns ? VectorLoad : VectorStore;
  switch (facts.unit) {
  case Unit::ScalarMemory:
    return ScalarAccess;
  case Unit::SharedMemory:
    return SharedAccess;
  case Unit::Export:
    return Exported;
  case Unit::Flat:
    return transfer | FlatSharedAccess;
  case Unit::VectorMemory:
    if (hasAny(opcode, {"_SAMPLE", "_GATHER", "_GET_LOD", "_MSAA_LOAD"}))
      return Sample;
    if (opcode.starts_with("IMAGE_BVH"))
      return RayIntersection;
    // No counter follows the older chips' cache controls.
    return opcode.starts_with("BUFFER_") && hasAny(opcode, {"INV", "WBL2"})
               ? NoEvent
               : transfer;
  default:
    return opcode.starts_with("S_SENDMSG") ? Message : NoEvent;
  }
}

Describer::Describer(const llvm::MCInstrInfo &opcodes,
                     const llvm::MCRegisterInfo &registers,
                     const llvm::MCSubtargetInfo &subtarget)
    : opcodes(opcodes), registers(registers), subtarget(subtarget),
      isWave32(subtarget.checkFeatures("+wavefrontsize32")) {}

std::optional<Registers> Describer::registersOf(llvm::MCRegister reg) {
  auto [entry, isNew] = knownRegisters.try_emplace(reg.id());
  if (isNew)
    entry->second = Registers::named(registers.getName(reg));
  return entry->second;
}

Describer::Opcode Describer::describeOpcode(unsigned number) {
  const llvm::MCInstrDesc &description = opcodes.get(number);
  StringRef name = opcodes.getName(number);
  uint64_t flags = description.TSFlags;
  Opcode opcode{{.opcode = name,
                 .kind = kindOf(name, description),
                 .unit = unitOf(name, flags),
                 .fallsThrough = !hasAny(
                     name, {"S_SETPC_", "S_ENDPGM", "S_BRANCH", "S_ADD_PC_"}),
                 .isTranscendental = (flags & flag::transcendental) != 0,
                 .isDotProduct = (flags & flag::dot) != 0,
                 .hasDpp = (flags & flag::dpp) != 0,
                 .hasSdwa = (flags & flag::sdwa) != 0}};
  OpcodeFacts &facts = opcode.facts;
  facts.events = eventsOf(facts, description);
  facts.loadsIntoLds = facts.events & VectorLoad && name.contains("_LDS");
  facts.touchesLds = facts.unit == Unit::SharedMemory &&
                     !hasAny(name, {"PERMUTE", "SWIZZLE", "GWS", "DS_NOP"});
  facts.indexesRegisters = hasAny(name, {"MOVREL", "SWAPREL", "GPR_IDX_ON"});
  facts.isForGraphics =
      facts.unit == Unit::Export ||
      hasAny(name, {"V_INTERP", "_PARAM_LOAD", "_DIRECT_LOAD"});
  if (name.contains("_D16") && !hasAny(name, {"FORMAT", "IMAGE"}))
    facts.loadedPart = name.contains("_HI") ? High : Low;

  bool computesWithResult = facts.unit == Unit::Scalar ||
                            facts.unit == Unit::Matrix || facts.isDotProduct ||
                            hasAny(name, {"MAC_", "DOT2", "SWAP", "ATOMIC"});
  opcode.tiedAccess = computesWithResult ? Use::Read : Use::Keep;

  // LLVM's table has gfx8's LDS instructions, which take a limit from M0.
  bool ignoresM0 =
      facts.unit == Unit::SharedMemory &&
      subtarget.checkFeatures("+gfx9-insts") &&
      !hasAny(name, {"ADDTID", "APPEND", "CONSUME", "GWS", "ORDERED", "_GS_"});
  for (auto [list, access] : {std::pair(description.implicit_uses(), Use::Read),
                              {description.implicit_defs(), Use::Write}})
    for (llvm::MCPhysReg reg : list)
      if (std::optional<Registers> implied = registersOf(reg)) {
        // LLVM's table has the masks of wave64.
        if (isWave32 && (implied->is(sgpr::vcc) || implied->is(sgpr::exec)) &&
            !hasAny(name, {"EXEC_B64"}))
          implied->count = 1;
        if (!implied->is(sgpr::m0) || !ignoresM0)
          opcode.implicitUses.push_back({*implied, access, true});
      }
  // LLVM leaves out that these follow the mode for denormals.
  if (hasAny(name, {"V_CVT_PK_F16_F32", "V_CVT_PK_BF16_F32"}))
    opcode.implicitUses.push_back({*Registers::named("MODE"), Use::Read, true});
  return opcode;
}

Instruction Describer::describe(const llvm::MCInst &instruction) {
  auto [entry, isNew] = knownOpcodes.try_emplace(instruction.getOpcode());
  if (isNew)
    entry->second = describeOpcode(instruction.getOpcode());
  const Opcode &opcode = entry->second;
  const llvm::MCInstrDesc &description = opcodes.get(instruction.getOpcode());

  Instruction described{opcode.facts};
  for (auto [index, operand] : llvm::enumerate(instruction)) {
    if (operand.isImm())
      described.immediate = operand.getImm();
    // A tied source is the result's register. LLVM 22's disassembler puts the
    // other half's there in a dual instruction.
    int tie = description.getOperandConstraint(index, llvm::MCOI::TIED_TO);
    const llvm::MCOperand &real =
        tie < 0 ? operand : instruction.getOperand(tie);
    Use::Access access = index < description.getNumDefs() ? Use::Write
                         : tie < 0                        ? Use::Read
                                                          : opcode.tiedAccess;
    if (auto named = real.isReg() ? registersOf(real.getReg()) : std::nullopt)
      described.uses.push_back({*named, access});
  }
  llvm::append_range(described.uses, opcode.implicitUses);
  if (description.TSFlags & flag::mfma && described.unit == Unit::Matrix)
    described.passes = subtarget.getSchedModel().getReciprocalThroughput(
        subtarget, opcodes, instruction);
  // LLVM's model picks these by a test that only its code generator can make.
  // Factors of 8 bits, which take 8 registers, need twice the passes.
  if (described.unit == Unit::Matrix && description.TSFlags & flag::mfma &&
      described.uses.size() > 2 && described.isNamed("F8F6F4")) {
    bool hasBytes = described.uses[1].registers.count == 8 ||
                    described.uses[2].registers.count == 8;
    described.passes = (described.isNamed("32X32") ? 8 : 4) << hasBytes;
  }
  return described;
}

} // namespace kiln::isa
