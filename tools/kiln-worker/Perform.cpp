#include "Perform.h"

#include "Codegen/IrFiles.h"
#include "Codegen/Machine.h"
#include "Codegen/StageLoop.h"
#include "Disassembly/Disassemble.h"
#include "MLIR/Embed.h"
#include "MLIR/Import.h"

#include "llvm/Support/CommandLine.h"

namespace kiln {

/// Linking resets all of LLVM's options, so each job sets them again.
static llvm::Error applyLlvmOptions(const Options &options) {
  if (!options.has(Option::Mllvm))
    return llvm::Error::success();
  // Some options exist only once their back end is registered.
  llvmTarget(Vendor::Amd);
  llvmTarget(Vendor::Nvidia);
  llvm::cl::ResetAllOptionOccurrences();
  std::vector<const char *> arguments = {"kiln"};
  for (const std::string &option : options.list(Option::Mllvm))
    arguments.push_back(option.c_str());
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::cl::ParseCommandLineOptions(static_cast<int>(arguments.size()),
                                        arguments.data(), "", &stream))
    return llvm::Error::success();
  llvm::StringRef cause = llvm::StringRef(problems).split(": ").second;
  return fail("invalid --mllvm option{0}{1}", cause.empty() ? "" : ": ",
              cause.split("  Try").first.split('\n').first);
}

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
