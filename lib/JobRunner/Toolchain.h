// Finds the vendors' files. An option names the only place to look; without
// one, the usual places are tried in order.
#pragma once

#include "Job/Job.h"

namespace kiln {

struct Search {
  /// Empty if nothing was found.
  std::string found;
  /// The places tried, and how to get the tool.
  std::string advice;
};

class Toolchain {
public:
  Toolchain(const Options &options, const Environment &environment)
      : options(options), environment(environment) {}

  /// The folder of ocml.bc and ockl.bc.
  Search amdLibraries() const;
  Search libdevice() const;
  /// ptxas, or `ptxCompilerLibrary()`.
  Search ptxas() const;
  static std::string ptxCompilerLibrary();
  /// A link to the program that goes with that library, if the build found it.
  static std::string ptxasOfSameRelease();

  Search clang() const;
  /// Those that `--llvm` could name. kiln never chooses one by itself.
  std::vector<std::string> allClangs() const;
  /// The folders that hold include/hip/hip_runtime.h, and include/cuda.h.
  Search hipRoot() const;
  Search cudaRoot() const;
  /// The libraries that programs link with.
  Search hipRuntime() const;
  Search cudaRuntime() const;
  /// OpenCL's built-in functions for NVIDIA.
  Search libclc() const;

  /// Those that `job`, a compile for `vendor`, could come to need.
  Tools toolsFor(const Job &job, Vendor vendor) const;

private:
  std::vector<std::string> rocmRoots() const;
  /// Those that the user chose, by option or variable.
  std::vector<std::string> chosenCudaRoots() const;
  std::vector<std::string> cudaRoots() const;

  const Options &options;
  const Environment &environment;
};

} // namespace kiln
