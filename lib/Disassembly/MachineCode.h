#pragma once

#include "Target/Target.h"

#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"

namespace kiln::disassembly {

/// LLVM's tables for one chip and wave size, and an assembler that says
/// nothing, with which the disassembler tries out its own text.
class MachineCode {
public:
  MachineCode(const Target &target, unsigned waveSize, unsigned version);

  std::unique_ptr<llvm::MCContext>
  createContext(const llvm::SourceMgr *sources) const;
  bool has(llvm::StringRef feature) const {
    return subtarget->checkFeatures(("+" + feature).str());
  }

  /// Calls `take` for each line that is a valid instruction.
  void encodeLines(
      llvm::ArrayRef<llvm::StringRef> lines,
      llvm::function_ref<void(size_t, llvm::StringRef bytes)> take) const;
  /// The content of one section; nothing if there is an error.
  std::optional<std::string> assemble(llvm::StringRef source,
                                      llvm::StringRef section) const;

  const llvm::Triple triple;
  const llvm::Target &backEnd;
  /// 9 for gfx942, 12 for gfx1250.
  const unsigned generation;
  const unsigned codeObjectVersion;
  const llvm::MCTargetOptions options;
  const std::unique_ptr<llvm::MCRegisterInfo> registers;
  const std::unique_ptr<llvm::MCAsmInfo> syntax;
  const std::unique_ptr<llvm::MCInstrInfo> instructions;
  const std::unique_ptr<llvm::MCSubtargetInfo> subtarget;
};

} // namespace kiln::disassembly
