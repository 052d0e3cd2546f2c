#pragma once

#include "Target/Target.h"

#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"

namespace kiln::isa {

/// LLVM's description of the machine code of one AMD chip.
struct ChipTables {
  /// `features` are in LLVM's form: "+wavefrontsize32".
  ChipTables(const Target &target, llvm::StringRef features);

  bool has(llvm::StringRef feature) const {
    return subtarget->checkFeatures(("+" + feature).str());
  }

  const llvm::Triple triple;
  const llvm::Target &backEnd;
  /// 9 for gfx942, 12 for gfx1250.
  const unsigned generation;
  const llvm::MCTargetOptions options;
  const std::unique_ptr<llvm::MCRegisterInfo> registers;
  const std::unique_ptr<llvm::MCAsmInfo> syntax;
  const std::unique_ptr<llvm::MCInstrInfo> instructions;
  const std::unique_ptr<llvm::MCSubtargetInfo> subtarget;
};

} // namespace kiln::isa
