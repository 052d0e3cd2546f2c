// Machine code has only offsets into LDS. To tell which array each access is
// meant for, this gives a module line tables in which an access's "file" is its
// array: "/OFFSET/SIZE/NAME". Line tables do not change the code, and LLVM
// carries them through to the instructions.
#pragma once

#include "Codegen/Probes/PassProbe.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/Instructions.h"

namespace kiln {

class ArrayMarks final : public PassProbe {
public:
  /// Replaces the module's debug information.
  explicit ArrayMarks(llvm::Module &module);

  llvm::Pass *before(const llvm::Pass &pass, llvm::StringRef name) override;
  llvm::Pass *after(llvm::StringRef name) override;

private:
  /// As one kernel has it.
  struct Array {
    std::string name;
    uint64_t size = 0;
    /// A store to its start, whose address LLVM rewrites with the others.
    llvm::StoreInst *start = nullptr;
    std::vector<llvm::Instruction *> accesses;
  };

  void findAccesses(llvm::Module &module);
  void markAccesses(llvm::Module &module);

  llvm::MapVector<std::pair<llvm::Function *, llvm::GlobalVariable *>, Array>
      arrays;
};

} // namespace kiln
