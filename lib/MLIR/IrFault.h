#pragma once

#include <string>

namespace llvm {
class Instruction;
class Module;
} // namespace llvm

namespace kiln {

struct IrFault {
  /// Empty if the module is sound.
  std::string cause;
  /// Null if it is not known.
  const llvm::Instruction *instruction = nullptr;
};

/// What LLVM's verifier finds wrong with a translated module, or what LLVM
/// would have refused in IR's text. Checks that depend on the target are left
/// to the stage `ir`.
IrFault findFault(llvm::Module &module);

} // namespace kiln
