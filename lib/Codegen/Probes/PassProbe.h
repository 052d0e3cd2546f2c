#pragma once

#include "llvm/Pass.h"

namespace kiln {

/// Looks at the code between the passes of one run of the back end.
class PassProbe {
public:
  virtual ~PassProbe() = default;
  /// The passes to put around `pass`, or null. `name` is as on LLVM's command
  /// line.
  virtual llvm::Pass *before(const llvm::Pass &pass, llvm::StringRef name) = 0;
  virtual llvm::Pass *after(llvm::StringRef /*name*/) { return nullptr; }
};

} // namespace kiln
