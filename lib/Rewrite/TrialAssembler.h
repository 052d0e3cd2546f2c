#pragma once

#include "Isa/ChipTables.h"

#include "llvm/MC/MCContext.h"

namespace kiln::rewrite {

/// An assembler that says nothing, with which the disassembler tries out its
/// own text.
class TrialAssembler : public isa::ChipTables {
public:
  TrialAssembler(const Target &target, unsigned waveSize, unsigned version);

  std::unique_ptr<llvm::MCContext>
  createContext(const llvm::SourceMgr *sources) const;

  /// Calls `take` for each line that is a valid instruction.
  void encodeLines(
      llvm::ArrayRef<llvm::StringRef> lines,
      llvm::function_ref<void(size_t, llvm::StringRef bytes)> take) const;
  /// The content of one section; nothing if there is an error.
  std::optional<std::string> assemble(llvm::StringRef source,
                                      llvm::StringRef section) const;

private:
  unsigned codeObjectVersion;
};

} // namespace kiln::rewrite
