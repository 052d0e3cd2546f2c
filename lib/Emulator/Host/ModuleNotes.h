#pragma once

#include "Support/Diagnostic.h"

#include <map>

namespace kiln {
class MetadataNode;
} // namespace kiln

namespace kiln::emulator {

/// What a code object's metadata asks of the runtime, beyond its launches.
struct ModuleNotes {
  /// Takes what one note of the metadata has.
  llvm::Error add(MetadataNode root);

  struct Format {
    std::string text;
    std::vector<uint32_t> argumentSizes;
  };
  /// For printf through a buffer. HIP's go by a hash, and OpenCL's by a number.
  std::map<uint64_t, std::string> hipFormats;
  std::map<uint32_t, Format> openClFormats;
  /// The kernels to run at the load, and at the unload.
  std::vector<std::string> constructors, destructors;
};

} // namespace kiln::emulator
