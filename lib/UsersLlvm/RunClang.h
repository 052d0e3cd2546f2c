// Runs the clang that `--llvm` names, from within a job.
#pragma once

#include "Codegen/Compilation.h"

namespace kiln {

struct ClangRun {
  std::vector<std::string> arguments;
  /// Its standard input.
  Blob input;
  /// It finds these at `clangFile(index)`.
  std::vector<Blob> files;
  /// The file that `input` is, line for line; empty if a stage made it.
  llvm::StringRef label;
};
std::string clangFile(size_t index);

struct ClangOutput {
  Blob bytes;
  std::string printed;
  /// With an error, if it failed.
  std::vector<Diagnostic> diagnostics;
};
llvm::Expected<ClangOutput> runClang(const Job &job, const ClangRun &run);

/// The same. The log and the warnings go into `result`, and the errors are the
/// error.
llvm::Expected<Blob> runClang(const Job &job, JobResult &result,
                              const ClangRun &run);

/// For a run that takes IR from standard input, and writes to standard output.
std::vector<std::string> irArguments(llvm::StringRef triple);

/// Adds what makes such a run write IR as it is, with the order of its uses,
/// which can change the code.
void addIrOutput(std::vector<std::string> &arguments, bool bitcode = false);
void addNoPasses(std::vector<std::string> &arguments);

} // namespace kiln
