#include "Perform.h"
#include "LlvmOptions.h"

#include "Codegen/IrFiles.h"
#include "Codegen/StageLoop.h"
#include "Disassembly/Disassemble.h"
#include "MLIR/Embed.h"
#include "MLIR/Import.h"

namespace kiln {

static llvm::Error runTask(const Job &job, JobResult &result) {
  KILN_TRY(applyLlvmOptions(job.options));
  if (job.task == Task::Compile)
    return runStages(job, result);
  if (job.task == Task::Disassemble)
    return inFile(inputLabel, disassembleCodeObject(job, result));
  if (job.task == Task::Embed)
    return inFile(inputLabel, embedObjects(job, result));
  auto serialize = [](const llvm::Module &module) {
    return writeBitcode(module, /*exact=*/false);
  };
  return inFile(inputLabel, isMlir(job.input.format)
                                ? importMlir(job, result, serialize)
                                : importLlvm(job, result));
}

void perform(const Job &job, JobResult &result) {
  takeDiagnostics(runTask(job, result), result.diagnostics);
}

} // namespace kiln
