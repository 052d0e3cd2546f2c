#include "Codegen/Amd/FenceWaits.h"

#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Support/AMDGPUAddrSpace.h"

using llvm::MachineBasicBlock;
using llvm::MachineInstr;
using llvm::StringRef;

namespace kiln {

static StringRef nameOf(const MachineInstr &instruction,
                        const MachineBasicBlock &block) {
  return block.getParent()->getSubtarget().getInstrInfo()->getName(
      instruction.getOpcode());
}

static bool jumpsBack(const llvm::MachineFunction &function) {
  llvm::BitVector seen(function.getNumBlockIDs());
  for (const MachineBasicBlock &block : function) {
    seen.set(block.getNumber());
    for (const MachineBasicBlock *next : block.successors())
      if (seen[next->getNumber()])
        return true;
  }
  return false;
}

void FenceWaits::remember(llvm::MachineFunction &function) {
  waits.clear();
  // What comes after a loop is visited too early as well.
  if (!jumpsBack(function))
    return;
  for (MachineBasicBlock &block : function) {
    const void *next = &block;
    for (MachineInstr &instruction : llvm::reverse(block)) {
      StringRef name = nameOf(instruction, block);
      if (name.ends_with("_soft"))
        waits[next].push_back(function.CloneMachineInstr(&instruction));
      else if (!name.starts_with("S_WAIT") && !instruction.isMetaInstruction())
        next = &instruction;
    }
  }
  if (waits.empty())
    return;
  auto target =
      llvm::expectedToOptional(Target::parse(function.getSubtarget().getCPU()));
  chip = target ? isa::ChipRules::of(*target) : nullptr;
}

static unsigned zeroedBy(const isa::ChipRules &chip, StringRef name,
                         const MachineInstr &wait) {
  isa::Instruction described{
      {.opcode = name == "S_WAITCNT" ? "S_WAITCNT_soft" : name,
       .kind = isa::Instruction::Wait}};
  for (const llvm::MachineOperand &operand : wait.explicit_operands())
    if (operand.isImm())
      described.immediate = operand.getImm();
  unsigned counters = 0;
  for (auto [index, count] : llvm::enumerate(chip.waitsOf(described)))
    counters |= unsigned(count == 0) << index;
  return counters;
}

FenceWaits::Pending
FenceWaits::clearedBy(const MachineInstr &instruction) const {
  // A function waits for everything as it starts.
  if (instruction.isCall())
    return ~0U;
  StringRef name = nameOf(instruction, *instruction.getParent());
  return name.starts_with("S_WAIT") ? zeroedBy(*chip, name, instruction) : 0;
}

/// Only what another wave could see or change counts.
FenceWaits::Pending
FenceWaits::startedBy(const MachineInstr &instruction) const {
  if (!instruction.mayLoadOrStore(MachineInstr::IgnoreBundle) ||
      llvm::all_of(instruction.memoperands(), [](const auto *access) {
        return access->getAddrSpace() == llvm::AMDGPUAS::PRIVATE_ADDRESS;
      }))
    return 0;
  StringRef name = nameOf(instruction, *instruction.getParent());
  bool isFlat = name.starts_with("FLAT_");
  bool returns =
      instruction.getNumExplicitDefs() > 0 || name.contains("_LOAD_");
  Pending pending = 0;
  if (isFlat || name.starts_with("DS_"))
    pending |= 1 << chip->counterOf(isa::SharedAccess);
  if (isFlat || name.starts_with("GLOBAL_") || name.starts_with("BUFFER_"))
    pending |=
        1 << chip->counterOf(returns ? isa::VectorLoad : isa::VectorStore);
  return pending;
}

/// A soft wait would be printed as an empty line.
static void harden(MachineInstr &wait) {
  const llvm::TargetInstrInfo &table =
      *wait.getMF()->getSubtarget().getInstrInfo();
  StringRef name = table.getName(wait.getOpcode());
  name.consume_back("_soft");
  for (unsigned opcode = 0; opcode < table.getNumOpcodes(); ++opcode)
    if (table.getName(opcode) == name)
      return wait.setDesc(table.get(opcode));
  llvm::report_fatal_error("there is no wait named " + name);
}

FenceWaits::Pending FenceWaits::follow(MachineBasicBlock &block,
                                       Pending pending, bool restores) {
  auto passFence = [&](const void *key,
                       MachineBasicBlock::instr_iterator place) {
    auto found = waits.find(key);
    if (found == waits.end())
      return;
    for (MachineInstr *wait : found->second) {
      Pending cleared = zeroedBy(*chip, nameOf(*wait, block), *wait);
      if (restores && pending & cleared) {
        block.insert(place, wait);
        harden(*wait);
        hasRestored = true;
      }
      pending &= ~cleared;
    }
  };
  for (MachineInstr &instruction : block.instrs()) {
    passFence(&instruction, instruction.getIterator());
    pending = (pending & ~clearedBy(instruction)) | startedBy(instruction);
  }
  passFence(&block, block.instr_end());
  return pending;
}

bool FenceWaits::restore(llvm::MachineFunction &function) {
  hasRestored = false;
  if (waits.empty() || !chip)
    return false;
  std::vector<Pending> atStart(function.getNumBlockIDs());
  for (bool changed = true; std::exchange(changed, false);)
    for (MachineBasicBlock &block : function) {
      Pending atEnd = follow(block, atStart[block.getNumber()], false);
      for (const MachineBasicBlock *next : block.successors()) {
        Pending &known = atStart[next->getNumber()];
        changed |= (atEnd & ~known) != 0;
        known |= atEnd;
      }
    }
  for (MachineBasicBlock &block : function)
    follow(block, atStart[block.getNumber()], true);
  return hasRestored;
}

} // namespace kiln
