// What --fast-compile leaves out. A function gives up a pass that matters on a
// GPU only where that pass would be slow. docs/performance.md has the cost.
#pragma once

#include "llvm/ADT/BitmaskEnum.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/Support/CommandLine.h"

#include <list>

namespace llvm {
class Module;
}

namespace kiln {

/// What makes a function slow to compile.
enum class Burden : uint8_t {
  None = 0,
  LongBlock = 1,
  /// Besides a long block, many stores whose distances are no constants, as in
  /// the result of a matrix product. LLVM reasons about each pair of their
  /// addresses, in several passes.
  ScatteredStores = 2,
  /// Vectors at run-time offsets in a private array. With the array in
  /// registers, each of their elements would be picked from all of its.
  SlicedArray = 4,
  /// A loop carries all that the registers hold, so the kernel may spill much.
  FullRegisters = 8,
  LLVM_MARK_AS_BITMASK_ENUM(FullRegisters)
};
LLVM_ENABLE_BITMASK_ENUMS_IN_NAMESPACE();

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
  /// By function, as the pass manager describes it.
  llvm::StringMap<Burden> burdens;
  mutable Burden limitedFor = Burden::None;
  mutable std::list<ScopedLlvmOptions> limits;
};

} // namespace kiln
