// The action `explain`.
#pragma once

#include "JobRunner/Context.h"

namespace kiln {

llvm::Error explain(const Context &context, Result &result);

/// A kernel that has run on the emulator.
struct ProfiledKernel {
  std::string name;
  Blob codeObject;
  uint32_t blockSize = 0, dynamicSharedBytes = 0;
  /// For a source that is in no file.
  Input input;
  /// By the addresses of its instructions.
  std::map<uint64_t, Counts> counts;
};

/// The page of `explain --html`, with the counts.
llvm::Expected<Blob> explainProfile(const Context &context,
                                    llvm::ArrayRef<ProfiledKernel> kernels);

} // namespace kiln
