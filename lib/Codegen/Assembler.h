// AMDGCN assembly to a relocatable object.
#pragma once

#include "Binary/Origin.h"
#include "Codegen/Compilation.h"

namespace kiln {

/// One instruction of assembly that a user wrote or edited.
struct TracedInstruction {
  std::string section;
  uint64_t offset = 0;
  /// Empty for the main file.
  std::string file;
  uint32_t line = 0;
  RegisterCounts registers = {};
  bool isCall = false;
  /// Its target was not computed from a symbol, and is no return address.
  bool isIndirectCall = false;
  std::vector<std::string> symbols;
};

struct Assembled {
  Blob object;
  std::vector<Diagnostic> warnings;
  std::vector<FileRead> filesRead;
  /// Only for the user's own assembly.
  std::vector<TracedInstruction> instructions;
};

/// Assembles the compilation's current code.
llvm::Expected<Assembled> assemble(const Compilation &compilation);

} // namespace kiln
