// The fields of a code object's metadata that reports need. Building LLVM's
// document for them would take most of the time of listing a library.
#pragma once

#include "Binary/Image.h"

namespace kiln {

struct KernelMetadata {
  llvm::StringRef symbol;
  llvm::StringRef name;
  Figure vgprs, agprs, sgprs, spilledVgprs, spilledSgprs, maxBlockSize;
  std::optional<bool> dynamicStack;
  std::array<uint64_t, 3> requiredBlock = {};
  /// The explicit ones.
  std::vector<KernelArgument> arguments;
};

/// Calls `take` for each kernel. `offset` is where `messagePack` is in its
/// image, for errors.
llvm::Error
readKernelMetadata(llvm::StringRef messagePack, uint64_t offset, Detail detail,
                   llvm::function_ref<llvm::Error(KernelMetadata &)> take);

} // namespace kiln
