#pragma once

#include "Codegen/Amd/Assembler.h"

namespace kiln {

struct StageDefinition {
  Stage stage;
  /// Makes the stage's product from the one before.
  llvm::Error (*run)(Compilation &);
};

/// How one LLVM does the work: kiln's own, or the user's.
struct StageTable {
  llvm::ArrayRef<StageDefinition> amd;
  llvm::ArrayRef<StageDefinition> nvidia;
  /// Makes the IR the product of the stage.
  llvm::Error (*loadIr)(Compilation &, const Artifact &, Stage);
  llvm::Expected<Artifact> (*writeIr)(Compilation &, bool bitcode);
  /// Leaves each function of the IR a body that does nothing.
  llvm::Error (*emptyFunctions)(Compilation &);
  llvm::Error (*linkDeviceLibraries)(Compilation &);
  /// One try at the current AMD assembly; see `assemble`.
  llvm::Expected<Assembled> (*assembleFor)(const Compilation &,
                                           CodeGenerator &);
};

extern const StageTable ownStages;

/// Runs a `CompileTask`. `result` fills up as it goes, so that it is of use
/// even if LLVM ends the process.
llvm::Error runStages(const Job &job, const StageTable &table,
                      JobResult &result);

} // namespace kiln
