#include "Perform.h"
#include "LlvmOptions.h"

#include "Analysis/CheckCode.h"
#include "Analysis/Pressure.h"
#include "Binary/LineTable.h"
#include "Codegen/Ir/Bounds.h"
#include "Codegen/Ir/ForeignHabits.h"
#include "Codegen/Ir/IrFiles.h"
#include "Codegen/JobFiles.h"
#include "Codegen/MemoryBudget.h"
#include "Codegen/Parts/Anonymize.h"
#include "Codegen/StageLoop.h"
#include "MLIR/Embed.h"
#include "MLIR/Import.h"
#include "Rewrite/Disassemble.h"
#include "UsersLlvm/ClangStages.h"

namespace kiln {

static llvm::Error importInput(const Job &job, JobResult &result) {
  if (isMlir(job.input.format))
    return importMlir(job, result, [](llvm::Module &module, Vendor vendor) {
      // The user's LLVM would refuse them.
      if (vendor == Vendor::Amd)
        moveAllocasToStack(module);
      return writeBitcode(module, /*exact=*/false);
    });
  if (job.tools.llvm)
    return importWithClang(job, result);
  llvm::LLVMContext context;
  KILN_ASSIGN(auto module, parseIr(job.input, context, std::nullopt));
  return importTarget(*module, result);
}

static llvm::Error runTask(const Job &job, JobResult &result) {
  MemoryBudget budget(MemoryBudget::Job, job.tools.memoryLimit);
  KILN_TRY(startWatching(job));
  if (!job.tools.llvm)
    KILN_TRY(applyLlvmOptions(job.options));
  auto run = llvm::makeVisitor(
      [&](const ImportTask &) { return importInput(job, result); },
      [&](const CompileTask &) {
        return runStages(job, job.tools.llvm ? clangStages : ownStages, result);
      },
      [&](const EmbedTask &task) {
        return embedObjects(job.input, task, result);
      },
      [&](const DisassembleTask &) {
        return disassembleCodeObject(job, result);
      },
      [&](const AnonymizeTask &task) {
        return anonymize(job.input, task, result.as<Anonymized>());
      },
      [&](const CheckTask &) { return checkCodeObject(job, result); },
      [&](const TraceTask &) { return traceRegisters(job, result); },
      [&](const BoundTask &task) {
        return changeBounds(job.input, task, result.as<Bounded>());
      },
      [&](const LocateTask &task) -> llvm::Error {
        LineTable table(job.input.bytes);
        for (uint64_t address : task.addresses)
          result.as<Located>().lines.push_back(
              table.linesAt(address, /*inFull=*/true));
        return llvm::Error::success();
      });
  return inFile(inputLabel, std::visit(run, job.task));
}

void perform(const Job &job, JobResult &result) {
  takeDiagnostics(runTask(job, result), result.diagnostics);
  stopWatching(job, result);
  if (job.options.has(Option::Mllvm))
    printLlvmTimers(result);
}

} // namespace kiln
