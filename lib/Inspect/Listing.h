// From a file to the modules of a report: what info, extract and diff share.
#pragma once

#include "Inspect/Selection.h"

namespace kiln {

struct Listing {
  std::string file;
  /// Those that --image and -t select.
  std::vector<FoundImage> images;
  uint64_t fileSize = 0;
  /// Whether the file has several, selected or not.
  bool isNumbered = false;
  /// The images are objects that were assembled from the file's text.
  bool isAssembled = false;
  /// Further images, whose modules come last and list no kernels.
  std::vector<FoundImage> unread;
};

/// Adds the file's unreadable parts to `result`.
llvm::Expected<Listing> openListing(const Context &context, const Input &input,
                                    Result &result);
/// The same, but AMDGCN assembly is first assembled.
llvm::Expected<Listing> openOrAssemble(const Context &context,
                                       const Input &input, Result &result);

/// Gets an image's position in the listing, its bytes, and its module, which
/// has an error if its kernels cannot be read. Called on several threads.
using ImageVisitor =
    llvm::function_ref<llvm::Error(size_t, const Artifact &, ModuleReport &)>;

/// One module for each image, with the kernels that `filter` matches. An image
/// that cannot be read has an error, in its module and in `result`.
llvm::Expected<std::vector<ModuleReport>>
describeImages(const Context &context, const Listing &listing,
               const KernelFilter &filter, Result &result,
               ImageVisitor visitor = nullptr);

/// Appends the modules to the report, but not those that `filter` has emptied.
void addModules(std::vector<ModuleReport> modules, const KernelFilter &filter,
                Result &result);

/// Fails if --kernel was given and the report has no kernel.
llvm::Error checkSomeMatch(const Context &context, const KernelFilter &filter,
                           const Result &result);

} // namespace kiln
