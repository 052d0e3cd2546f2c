#pragma once

#include "Codegen/Amd/Miscompiles.h"
#include "Target/Target.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Target/TargetMachine.h"

namespace kiln {

/// Registers the vendor's back end on first use.
const llvm::Target &llvmTarget(Vendor vendor);

/// Adds those of `features` that are not among the function's own.
void addFeatures(llvm::Function &function,
                 llvm::ArrayRef<std::string> features);

/// A TargetMachine and its code generation passes. Setting these up takes
/// longer than compiling a small kernel, so they are kept between jobs.
class CodeGenerator {
public:
  /// All that LLVM's objects remember from one module to the next.
  struct Key {
    Vendor vendor;
    std::string chip;
    std::vector<std::string> features;
    unsigned optLevel;
    unsigned codeObjectVersion;
    bool verbose;
    bool fusesEverywhere = false;
    bool shortPointers = false;

    bool operator==(const Key &) const = default;
  };
  static llvm::Expected<std::shared_ptr<CodeGenerator>> get(const Key &key);

  const Key &settings() const { return key; }
  llvm::TargetMachine &llvm() { return *targetMachine; }

  /// Names the chip and features on `function`. Its own feature list would
  /// otherwise hide the generator's, and a dump would not tell its target.
  void stamp(llvm::Function &function) const;

  std::string generateAssembly(llvm::Module &module,
                               PassProbe *probe = nullptr);
  /// After an error, LLVM's passes may be in any state.
  void discardPasses() { passes.reset(); }

private:
  struct Passes {
    llvm::SmallString<0> output;
    llvm::raw_svector_ostream stream{output};
    GuardedPassManager manager;
  };
  std::unique_ptr<Passes> createPasses(PassProbe *probe);

  Key key;

  std::unique_ptr<llvm::TargetMachine> targetMachine;
  std::unique_ptr<Passes> passes;
};

} // namespace kiln
