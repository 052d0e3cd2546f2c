#pragma once

#include "Job/Job.h"

namespace kiln {

struct PtxCompilerOutput {
  /// Empty after a failure.
  Blob cubin;
  std::string log;
  /// How the tool failed, for when its log does not say.
  std::string failure;
};

struct CudaRelease {
  unsigned major = 0;
  unsigned minor = 0;

  /// The newest PTX version that it accepts, times ten.
  unsigned newestPtx() const;
};

/// These run ptxas, or call libnvptxcompiler, whichever `tools` has.
llvm::Expected<CudaRelease> ptxCompilerRelease(const Tools &tools);
llvm::Expected<PtxCompilerOutput>
runPtxCompiler(const Tools &tools, llvm::StringRef ptx,
               std::vector<std::string> options);

} // namespace kiln
