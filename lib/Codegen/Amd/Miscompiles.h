// LLVM 22's AMD back end has three faults that give wrong code. The
// passes here step in only where one would strike, so that all other code stays
// that of clang. docs/compiling.md lists the faults.
#pragma once

#include "Codegen/Probes/PassProbe.h"

#include "llvm/IR/LegacyPassManager.h"

namespace kiln {

/// Puts those passes around the faulty ones, as code generation is set up.
class GuardedPassManager : public llvm::legacy::PassManager {
public:
  void add(llvm::Pass *pass) override;

  /// May be null.
  PassProbe *probe = nullptr;

private:
  void addProbed(llvm::Pass *pass, llvm::StringRef name);
};

} // namespace kiln
