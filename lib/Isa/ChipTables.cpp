#include "Isa/ChipTables.h"

#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/TargetParser.h"

namespace kiln::isa {

static const llvm::Target &registeredBackEnd(const llvm::Triple &triple) {
  static const llvm::Target *backEnd = [&] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple, error);
  }();
  return *backEnd;
}

ChipTables::ChipTables(const Target &target, llvm::StringRef features)
    : triple(vendorTriple(Vendor::Amd)), backEnd(registeredBackEnd(triple)),
      generation(llvm::AMDGPU::getIsaVersion(target.chip()).Major),
      registers(backEnd.createMCRegInfo(triple)),
      syntax(backEnd.createMCAsmInfo(*registers, triple, options)),
      instructions(backEnd.createMCInstrInfo()),
      subtarget(
          backEnd.createMCSubtargetInfo(triple, target.chip(), features)) {}

} // namespace kiln::isa
