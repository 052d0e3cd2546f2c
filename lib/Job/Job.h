// What the driver asks of a worker. A job holds bytes and never the user's file
// names, so that its hash can be a cache key.
#pragma once

#include "Job/JobResult.h"
#include "Job/Tasks.h"

namespace kiln {

/// Where a worker finds its socket.
constexpr int workerSocket = 3;

/// The names by which a worker's diagnostics refer to a job's files.
constexpr llvm::StringLiteral inputLabel = "<input>";
constexpr llvm::StringLiteral replacementLabel = "<replacement>";
inline std::string linkLabel(size_t index) { return text("<link {0}>", index); }

/// The clang that `--llvm` names.
struct UsersLlvm {
  /// Empty if kiln's own LLVM does the work.
  std::string path;
  /// The major version.
  uint32_t version = 0;
  /// "NAME=value" for the variables that it needs to start.
  std::vector<std::string> environment;

  explicit operator bool() const { return !path.empty(); }
};

/// Those of the folder `deviceLibraries` that can become part of an AMD binary.
constexpr llvm::StringRef amdLibraryFiles[] = {"ocml.bc", "ockl.bc",
                                               "opencl.bc"};

/// The vendor's files. They enter cache keys by content.
struct Tools {
  /// The folder of ocml.bc and ockl.bc, or libdevice's file.
  std::string deviceLibraries;
  /// ptxas, or kiln's module around libnvptxcompiler.
  std::string ptxas;
  bool ptxasIsLibrary = false;
  /// The places searched and how to get the tool, should that be needed.
  std::string deviceLibraryAdvice;
  std::string ptxasAdvice;
  UsersLlvm llvm;
  /// What other programs are watched with.
  std::string watchModule;
  /// Where relative paths in the options start, if they may have any.
  std::string usersFolder;
  /// In bytes; 0 is no limit.
  uint64_t memoryLimit = 0;

  /// Those that a job may read.
  std::vector<std::string> files() const {
    std::vector<std::string> paths = {ptxas, deviceLibraries};
    if (!deviceLibraries.empty())
      for (llvm::StringRef name : amdLibraryFiles)
        paths.push_back(joinPath(deviceLibraries, name));
    return paths;
  }
};

struct Job {
  Task task;
  Artifact input;
  Options options;
  Tools tools;

  /// For a job whose task is known to be a compile.
  CompileTask &compile() { return std::get<CompileTask>(task); }
  const CompileTask &compile() const { return std::get<CompileTask>(task); }
};

} // namespace kiln
