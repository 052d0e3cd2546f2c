// The code of each function in an image, for telling whether it changed.
#pragma once

#include "Job/Artifact.h"

#include <map>

namespace kiln {

/// A hash of each kernel's and each other function's bytes, by name. That of an
/// AMD kernel covers its descriptor.
llvm::Expected<std::map<std::string, uint64_t>>
fingerprintFunctions(const Artifact &image);

} // namespace kiln
