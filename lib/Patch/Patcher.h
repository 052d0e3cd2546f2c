// Decides which images the edited files are for, and makes the new images.
#pragma once

#include "Binary/Containers/Rebuild.h"
#include "Binary/Image.h"
#include "Inspect/Selection.h"
#include "Patch/DeviceLink.h"
#include "UserFiles/Unit.h"

namespace kiln {

/// One `--with` file.
struct Edit {
  SourceFile source;
  Target target;
  /// A code object, PTX or a cubin.
  Artifact code;
  /// Those to put in: all, or the ones that `--kernel` matches.
  std::vector<KernelSignature> kernels;
  bool leavesOutKernels = false;

  std::vector<std::string> kernelNames() const;
};

/// Compiles `source` to a binary. Warnings go to `result`.
llvm::Expected<Artifact>
buildBinary(const Context &context, const SourceFile &source,
            const Target &target, Result &result,
            CubinLinkage linkage = CubinLinkage::Linked);

llvm::Expected<std::vector<KernelSignature>> signaturesIn(const Artifact &code);

/// The one image that has the target and the kernels of `edit`.
llvm::Expected<FoundImage> findImageFor(const Context &context,
                                        const OpenedBinary &binary,
                                        const Edit &edit);

/// Fails unless the host and the linker can use the one cubin as the other.
llvm::Error checkCubinReplacement(const Artifact &original,
                                  const Artifact &replacement);

/// What becomes of `image` with the kernels of `edit` in it.
llvm::Expected<Artifact> applyEdit(const Context &context,
                                   const Artifact &image, const Edit &edit,
                                   Result &result);

} // namespace kiln
