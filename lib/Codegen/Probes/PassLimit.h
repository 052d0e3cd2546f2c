// Runs only the first so many of the passes that LLVM can do without, as its
// -opt-bisect-limit does, and keeps the code from around the last of them.
#pragma once

#include "Codegen/Probes/PassProbe.h"
#include "Job/JobResult.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/IR/OptBisect.h"

namespace llvm {
class MachineModuleInfo;
} // namespace llvm

namespace kiln {

struct Compilation;

class PassLimit final : public llvm::OptPassGate, public PassProbe {
public:
  /// Takes charge of the passes of `compilation`, for one stage.
  explicit PassLimit(Compilation &compilation);
  ~PassLimit() override;

  bool isEnabled() const override { return true; }
  bool shouldRunPass(llvm::StringRef name,
                     llvm::StringRef subject) const override;
  llvm::Pass *before(const llvm::Pass &pass, llvm::StringRef name) override;

private:
  class Look;
  PassTrace::Code currentCode() const;
  void keepCodeAfter() const;

  Compilation &compilation;
  llvm::OptPassGate &usual;
  PassTrace &trace;
  /// The back end's passes give their titles, not their names.
  llvm::StringMap<std::string> namesByTitle;
  /// Where the back end is at.
  const llvm::Function *function = nullptr;
  const llvm::MachineModuleInfo *machineCode = nullptr;
};

} // namespace kiln
