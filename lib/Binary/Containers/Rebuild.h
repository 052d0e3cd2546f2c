// Puts other images into a file, and keeps the rest of it.
#pragma once

#include "Binary/Containers/Containers.h"

namespace kiln {

struct NewImage {
  FoundImage old;
  Blob bytes;
};

/// A copy of `file`, in which `findImages` found the old images.
llvm::Expected<Blob> replaceImages(const Blob &file,
                                   llvm::ArrayRef<NewImage> images);

} // namespace kiln
