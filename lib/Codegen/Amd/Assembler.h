// AMDGCN assembly to a relocatable object.
#pragma once

#include "Binary/Amd/Origin.h"
#include "Codegen/Compilation.h"

namespace kiln {

/// One instruction of assembly that a user wrote or edited.
struct TracedInstruction {
  std::string section;
  uint64_t offset = 0;
  /// Empty for the main file.
  std::string file;
  uint32_t line = 0;
  /// Its disassembly, where the line is not known.
  std::string text;
  RegisterCounts registers = {};
  /// It calls an address that was not computed from a symbol.
  bool isIndirectCall = false;
  /// For a call: those that its target was computed from.
  std::vector<std::string> symbols;
};

struct Assembled {
  Blob object;
  std::vector<Diagnostic> warnings;
  /// Only for the user's own assembly.
  std::vector<TracedInstruction> instructions;
};

/// Assembles the compilation's current code, with the LLVM of its table.
llvm::Expected<Assembled> assemble(const Compilation &compilation);

/// The same with kiln's own LLVM, in one try.
llvm::Expected<Assembled> assembleInProcess(const Compilation &compilation,
                                            CodeGenerator &generator);

/// The job's defines that the assembly may use, and their values.
std::vector<std::pair<std::string, int64_t>>
definedSymbols(const Compilation &compilation,
               std::vector<Diagnostic> &warnings);

} // namespace kiln
