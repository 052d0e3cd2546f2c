#pragma once

#include "Isa/Instruction.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"

namespace kiln::isa {

/// Makes an `Instruction` of what LLVM's assembler or disassembler has read.
/// Not thread-safe.
class Describer {
public:
  Describer(const llvm::MCInstrInfo &opcodes,
            const llvm::MCRegisterInfo &registers,
            const llvm::MCSubtargetInfo &subtarget);

  /// Leaves out the encoding, the size and the text.
  Instruction describe(const llvm::MCInst &instruction);

private:
  struct Opcode {
    OpcodeFacts facts;
    llvm::SmallVector<Use, 3> implicitUses;
    /// What a source that is tied to a result stands for.
    Use::Access tiedAccess;
  };
  Opcode describeOpcode(unsigned number);
  std::optional<Registers> registersOf(llvm::MCRegister reg);

  const llvm::MCInstrInfo &opcodes;
  const llvm::MCRegisterInfo &registers;
  const llvm::MCSubtargetInfo &subtarget;
  bool isWave32;
  llvm::DenseMap<unsigned, Opcode> knownOpcodes;
  llvm::DenseMap<unsigned, std::optional<Registers>> knownRegisters;
};

} // namespace kiln::isa
