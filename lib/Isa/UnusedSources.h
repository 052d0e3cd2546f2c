// The long forms of vector instructions have three fields for sources, whatever
// they take. LLVM 22 leaves the spare ones 0, which stands for s0. From gfx10
// on, later LLVMs put the constant 0 there, so that the hardware does not wait
// for that register.
#pragma once

#include "Isa/Decoder.h"

#include "llvm/ADT/DenseMap.h"

namespace kiln::isa {

class UnusedSources {
public:
  UnusedSources(const Target &target, llvm::StringRef features)
      : tables(target, features), decoder(tables) {}

  /// Turns LLVM 22's encoding of an instruction into that of a later LLVM.
  void fill(unsigned opcode, llvm::MutableArrayRef<char> bytes);

private:
  ChipTables tables;
  Decoder decoder;
  /// By opcode and field.
  llvm::DenseMap<std::pair<unsigned, unsigned>, bool> isUnused;
};

} // namespace kiln::isa
