// One image as text.
#pragma once

#include "JobRunner/Context.h"

namespace kiln {

/// The first line of SASS, which nothing takes back.
constexpr llvm::StringLiteral sassHeading =
    "// Read-only SASS from nvdisasm: no assembler takes it back.";

struct ImageText {
  Blob text;
  /// They name no file.
  std::vector<Diagnostic> warnings;
};

/// AMD assembly for a code object or object, SASS for a cubin, and PTX as it
/// is. With `kernels`, only those.
llvm::Expected<ImageText> imageAsText(const Context &context,
                                      const Artifact &image,
                                      llvm::ArrayRef<std::string> kernels = {});

/// What it prints of the code, with one more `option` if that is given.
llvm::Expected<std::string> runNvdisasm(const Context &context,
                                        const Artifact &cubin,
                                        llvm::ArrayRef<std::string> kernels,
                                        llvm::StringRef option = "");

} // namespace kiln
