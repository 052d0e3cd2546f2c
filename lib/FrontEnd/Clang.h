// Runs clang, as a subprocess.
#pragma once

#include "JobRunner/Context.h"

namespace kiln {

class Clang {
public:
  static llvm::Expected<Clang> find(const Context &context);

  struct Run {
    std::vector<std::string> arguments;
    std::optional<Blob> standardInput;
    /// The program finds these at `inputPath(index)`.
    std::vector<Blob> inputs;
    /// Tell the headers apart from the other `filesRead`.
    bool listHeaders = false;
    /// Some of the headers come precompiled, so clang does not open them.
    bool hasPrecompiled = false;
    /// The files given, and how to name them in messages.
    std::vector<std::pair<std::string, std::string>> aliases;
  };
  static std::string inputPath(size_t index);

  /// The result's `output` is what clang wrote to standard output. Its messages
  /// become diagnostics.
  llvm::Expected<JobResult> run(const Run &run) const;

  /// For cache keys: the program's content, and what it heeds beside files.
  std::string identity() const;

private:
  void addFilesRead(const Run &run, FileWatch &watch, int depfile,
                    JobResult &result) const;

  Clang(const Context &context, std::string path, std::string libraries = "")
      : context(context), path(std::move(path)),
        libraries(std::move(libraries)) {}

  const Context &context;
  std::string path;
  /// Stands for their content, where that is known.
  std::string libraries;
};

} // namespace kiln
