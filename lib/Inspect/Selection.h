// How every action opens a binary and chooses among its images, by --image, -t
// and --kernel.
#pragma once

#include "Binary/Containers/Containers.h"
#include "JobRunner/Context.h"

#include "llvm/Support/GlobPattern.h"

namespace kiln {

struct OpenedBinary {
  /// The input's name.
  std::string name;
  Blob bytes;
  std::vector<FoundImage> images;
  /// Errors about the parts that could not be read.
  std::vector<Diagnostic> problems;
};

/// Maps the file, unless `input` has the bytes.
llvm::Expected<Blob> bytesOf(const Input &input);

/// Fails unless the file has at least one image.
llvm::Expected<OpenedBinary> openBinary(const Input &input);

/// The patterns of --kernel. With none, it matches all.
class KernelFilter {
public:
  static llvm::Expected<KernelFilter> from(const Options &options);

  /// Tries the symbol, its demangled form, and that without return type and
  /// parameters.
  bool matches(llvm::StringRef symbol) const;
  bool matchesAll() const { return words->empty(); }
  /// Says that no kernel matches.
  llvm::Error noMatch(llvm::StringRef file) const;

private:
  /// The patterns refer into these.
  std::shared_ptr<const std::vector<std::string>> words;
  std::vector<llvm::GlobPattern> patterns;
};

/// The images that --image and -t select. If there is none, the error says why.
llvm::Expected<std::vector<FoundImage>>
selectByTarget(const Context &context, const OpenedBinary &binary);

/// Those of them that also have a kernel that --kernel matches.
llvm::Expected<std::vector<FoundImage>>
selectImages(const Context &context, const OpenedBinary &binary);

/// Asks for a choice among `images` with -t, --kernel or --image, and lists
/// them with their kernels.
llvm::Error askForChoice(const OpenedBinary &binary,
                         llvm::ArrayRef<FoundImage> images);

/// Loads the images in parallel, decompressing each bundle once, and calls
/// `work` with each one's position in `images`. Fails only if cancelled.
llvm::Error
forEachImage(const Context &context, llvm::ArrayRef<FoundImage> images,
             llvm::function_ref<void(size_t, llvm::Expected<Artifact>)> work);

/// The kernels of a code object, cubin or PTX; none for other formats.
llvm::Expected<std::vector<std::string>> kernelNamesOf(const Artifact &image);

/// The newest PTX in the fatbin of `cubin` that could have been its source;
/// null if there is none, or if it is no cubin.
const FoundImage *ptxFor(const OpenedBinary &binary, const FoundImage &cubin);

} // namespace kiln
