// The jobs that clang's driver lists with `-###`. hipcc passes that flag on.
#pragma once

#include "Launcher/Build.h"

namespace kiln {

struct ClangJob {
  enum Kind : uint8_t {
    /// Bundlers, the linker, and all else that runs as it is.
    Other,
    HostCompile,
    // The device's jobs.
    DeviceCompile,
    /// lld for AMD, or the wrapper that runs it for each chip of a bundle.
    DeviceLink,
    Ptxas,
  };

  Words words;
  Kind kind = Other;

  bool has(llvm::StringRef word) const {
    return llvm::is_contained(words, word);
  }
  bool isForDevice() const { return kind >= DeviceCompile; }
  llvm::StringRef output() const {
    return valueOf(words, kind == Ptxas ? "--output-file" : "-o");
  }
  /// Empty if it has none, or several.
  llvm::StringRef chip() const;
};

struct ClangJobs {
  static llvm::Expected<ClangJobs> ask(const Build &build, const Words &words);

  /// Why these are not to be run; empty if they can be.
  std::string obstacle;
  std::vector<ClangJob> jobs;
  /// The major one.
  unsigned version = 0;
  /// What the driver prints by itself: its version only with `-v`.
  std::string banner, warnings;
};

} // namespace kiln
