#pragma once

#include "Driver/Selection.h"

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

/// The newest PTX in the fatbin of `cubin` that could have been its source;
/// null if there is none, or if it is no cubin.
const FoundImage *ptxFor(const OpenedBinary &binary, const FoundImage &cubin);

/// Runs `job`. Its warnings are appended, and its errors are the error. Neither
/// names the job's input.
llvm::Expected<JobResult> runQuietJob(const Context &context, Job job,
                                      std::vector<Diagnostic> &warnings);

inline llvm::Expected<Blob> disassembleImage(const Context &context,
                                             const Artifact &image) {
  KILN_ASSIGN(ImageText made, imageAsText(context, image));
  return made.text;
}

} // namespace kiln
