// What a kernel's code takes, against what its descriptor asks for.
#pragma once

#include "Binary/Amd/CodeObject.h"
#include "Rewrite/Routines.h"

namespace kiln::analysis {

struct Excess {
  RegisterFile file;
  /// What the descriptor has: "24 VGPRs".
  std::string limit;
  /// The one to raise.
  llvm::StringRef directive;
  /// Its registers would fit, but for VCC and the like.
  bool isOfSpecialSgprs = false;
};

std::optional<Excess> findExcess(const AmdFamily &family,
                                 const rewrite::Usage &usage,
                                 const KernelDescriptor &descriptor);

} // namespace kiln::analysis
