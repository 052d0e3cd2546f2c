// What --fast-compile leaves out. Compile time grows faster than the length of
// a basic block, so only functions with a long block give up any pass that
// matters on a GPU. docs/performance.md has what that costs.
#pragma once

#include "llvm/ADT/StringSet.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/Support/CommandLine.h"

namespace llvm {
class Module;
}

namespace kiln {

/// Sets options of LLVM's while it lives, unless --mllvm has set them.
class ScopedLlvmOptions {
public:
  using Setting = std::pair<llvm::StringLiteral, llvm::StringLiteral>;
  explicit ScopedLlvmOptions(llvm::ArrayRef<Setting> settings);
  ScopedLlvmOptions(const ScopedLlvmOptions &) = delete;
  ~ScopedLlvmOptions();

private:
  std::vector<llvm::cl::Option *> changed;
};

/// Applies to a run of the optimiser with `callbacks`, while it lives.
class FastOptimizer {
public:
  explicit FastOptimizer(llvm::PassInstrumentationCallbacks &callbacks);

private:
  ScopedLlvmOptions limits;
};

/// Applies to code generation for `module`, while it lives.
class FastBackEnd : public llvm::OptPassGate {
public:
  explicit FastBackEnd(const llvm::Module &module);
  ~FastBackEnd() override;

  bool isEnabled() const override { return true; }
  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef unit) const override;

private:
  llvm::LLVMContext &context;
  llvm::OptPassGate &previous;
  /// As the pass manager describes them.
  llvm::StringSet<> longFunctions;
  mutable std::optional<ScopedLlvmOptions> limits;
};

} // namespace kiln
