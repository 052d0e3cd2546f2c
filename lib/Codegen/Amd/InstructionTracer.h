#pragma once

#include "Codegen/Amd/Assembler.h"
#include "Codegen/Amd/MacroLines.h"
#include "Isa/UnusedSources.h"

#include "llvm/MC/MCCodeEmitter.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Target/TargetMachine.h"

#include <map>

namespace kiln {

struct SourcePosition {
  /// Empty for the main file.
  std::string file;
  uint32_t line = 0;
  uint32_t column = 0;
};
/// Allows for the line that kiln puts before the main file. Inside a macro's
/// expansion, only the file is known.
SourcePosition positionOf(const llvm::SourceMgr &sources, llvm::SMLoc location);

/// Notes the registers of each instruction on its way to the real encoder, and
/// so sees them after macros and expressions are resolved.
class InstructionTracer : public llvm::MCCodeEmitter {
public:
  InstructionTracer(std::unique_ptr<llvm::MCCodeEmitter> encoder,
                    const llvm::TargetMachine &tables,
                    const llvm::SourceMgr &sources)
      : encoder(std::move(encoder)), tables(tables), sources(sources),
        describer(*tables.getMCInstrInfo(), *tables.getMCRegisterInfo(),
                  *tables.getMCSubtargetInfo()) {}

  void follow(llvm::MCStreamer &output) { streamer = &output; }
  /// Gives lines to the instructions of macros too, which takes time.
  void follow(MacroLines &lines) { macros = &lines; }
  /// Has instructions encoded as LLVM 23 and later do.
  void encodeAsNewer(const Target &target) {
    unusedSources = std::make_unique<isa::UnusedSources>(
        target, tables.getTargetFeatureString());
  }
  void encodeInstruction(const llvm::MCInst &instruction,
                         llvm::SmallVectorImpl<char> &bytes,
                         llvm::SmallVectorImpl<llvm::MCFixup> &fixups,
                         const llvm::MCSubtargetInfo &subtarget) const override;

  /// Call once the object is written, when offsets are final.
  std::vector<TracedInstruction> finish();

private:
  /// The buffer's number.
  unsigned bufferHolding(llvm::SMLoc location) const;
  void followAddresses(const isa::Instruction &instruction,
                       TracedInstruction &entry) const;

  std::unique_ptr<llvm::MCCodeEmitter> encoder;
  const llvm::TargetMachine &tables;
  const llvm::SourceMgr &sources;
  std::unique_ptr<isa::UnusedSources> unusedSources;
  llvm::MCStreamer *streamer = nullptr;
  MacroLines *macros = nullptr;
  // These change in `encodeInstruction`, which LLVM declares const.
  mutable std::vector<TracedInstruction> traced;
  mutable std::vector<const llvm::MCFragment *> fragments;
  mutable isa::Describer describer;
  /// A register whose value comes from the addresses of symbols.
  struct Symbolic {
    isa::Registers registers;
    std::vector<std::string> symbols;
    /// It was last written by an instruction that names them.
    bool isExact = false;
  };
  mutable llvm::SmallVector<Symbolic> symbolic;
  mutable std::map<const char *, unsigned> buffersByEnd;
  mutable unsigned buffersSeen = 0;
};

} // namespace kiln
