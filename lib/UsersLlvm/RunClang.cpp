#include "UsersLlvm/RunClang.h"

#include "Codegen/JobFiles.h"
#include "IrText/Respell.h"
#include "Job/ClangMessages.h"
#include "Support/Process.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {

std::string clangFile(size_t index) {
  return descriptorPath(firstProgramFile + static_cast<int>(index));
}

/// clang's excerpts and stack dumps are about text that the user never saw.
static void restate(Diagnostic &diagnostic, const Job &job, StringRef label) {
  bool isInInput = diagnostic.file == "<stdin>";
  if (isInInput || diagnostic.file == "<inline asm>" ||
      diagnostic.file == inputLabel)
    diagnostic.file = label;
  if (diagnostic.file == label && (!isInInput || label.empty()))
    diagnostic.line = diagnostic.column = 0;
  if (diagnostic.line != 0 && diagnostic.file == label)
    diagnostic.after.clear();
  diagnostic.after.resize(
      std::min(diagnostic.after.size(), diagnostic.after.find("PLEASE")));
  if (diagnostic.severity == Severity::Error)
    diagnostic.message += text(" (from {0})", job.tools.llvm.path);
}

/// Remarks belong in the log, and must not be parsed as diagnostics.
static std::string withoutRemarks(StringRef printed) {
  std::string rest;
  for (StringRef line : llvm::split(printed, '\n'))
    if (!line.contains("remark: ") &&
        !line.contains("note: could not determine the original source"))
      (rest += line) += '\n';
  return rest;
}

static void addRemarks(StringRef printed, std::vector<Diagnostic> &notes) {
  for (StringRef line : llvm::split(printed, '\n'))
    if (auto [place, remark] = line.split("remark: "); !remark.empty())
      notes.push_back({Severity::Note, remark.str(), inputLabel.str()});
}

llvm::Expected<ClangOutput> runClang(const Job &job, const ClangRun &run) {
  const UsersLlvm &clang = job.tools.llvm;
  // In the worker's group, so that it ends when the worker is stopped.
  Command command{{clang.path}, clang.environment, /*ownGroup=*/false};
  llvm::append_range(command.arguments, run.arguments);
  KILN_ASSIGN(command.watch, watchForProgram(job.tools));
  KILN_ASSIGN(MemoryRun ran, runInMemory(command, run.input, run.files));
  if (!ran.failure.empty() && isOutOfMemory(ran.printed))
    return fail(outOfMemory(clang.path, job.tools.memoryLimit));
  ClangOutput output{ran.standardOutput, ran.printed};
  for (Diagnostic &diagnostic :
       parseClangMessages(withoutRemarks(ran.printed))) {
    // The driver repeats that its front end failed.
    if (hasError(output.diagnostics) &&
        StringRef(diagnostic.message).contains("command failed"))
      break;
    restate(diagnostic, job, run.label);
    output.diagnostics.push_back(std::move(diagnostic));
  }
  if (job.options.has(Option::Remarks))
    addRemarks(ran.printed, output.diagnostics);
  if (!ran.failure.empty() && !hasError(output.diagnostics))
    output.diagnostics.push_back(
        {.message = text("{0} {1}", clang.path, ran.failure)});
  return output;
}

llvm::Expected<Blob> runClang(const Job &job, JobResult &result,
                              const ClangRun &run) {
  KILN_ASSIGN(ClangOutput output, runClang(job, run));
  if (hasError(output.diagnostics) &&
      run.input.str().contains("uselistorder")) {
    ClangRun again = run;
    again.input = Blob(irtext::withoutUseOrders(run.input.str()));
    KILN_ASSIGN(output, runClang(job, again));
  }
  result.log += output.printed;
  llvm::Error errors = takeErrors(output.diagnostics);
  for (Diagnostic &warning : output.diagnostics) {
    if (warning.file.empty())
      warning.file = inputLabel;
    if (!llvm::is_contained(result.diagnostics, warning))
      result.diagnostics.push_back(std::move(warning));
  }
  if (errors)
    return errors;
  return output.bytes;
}

std::vector<std::string> irArguments(StringRef triple) {
  // A configuration file is meant for source, and could change the code.
  return {("--target=" + triple).str(),
          "--no-default-config",
          "-nogpulib",
          "-fno-crash-diagnostics",
          "-fno-caret-diagnostics",
          "-fno-discard-value-names",
          "-Qunused-arguments",
          "-Wno-override-module",
          "-Wno-unknown-cuda-version",
          "-x",
          "ir",
          "-",
          "-o",
          "-"};
}

void addIrOutput(std::vector<std::string> &arguments, bool bitcode) {
  arguments.insert(arguments.end(), {bitcode ? "-c" : "-S", "-emit-llvm",
                                     "-Xclang", "-emit-llvm-uselists"});
}

void addNoPasses(std::vector<std::string> &arguments) {
  arguments.insert(arguments.end(), {"-Xclang", "-disable-llvm-passes"});
}

} // namespace kiln
