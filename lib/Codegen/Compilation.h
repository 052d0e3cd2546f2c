#pragma once

#include "Job/Job.h"

#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

namespace kiln {

class CodeGenerator;
struct StageTable;

/// One module on its way through the stages. Its code is `module` up to
/// `optimized`, and `artifact` from `asm` on. With the user's LLVM the code is
/// always `artifact`, and `module` is only an outline of it.
struct Compilation {
  const Job &job;
  Target target;
  const StageTable &table;
  JobResult &result;
  /// The label of the file that the code goes back to.
  llvm::StringRef origin = inputLabel;

  const CompileTask &task = job.compile();
  const Options &options = job.options;
  Compiled &made = result.as<Compiled>();

  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::Module> module;
  Artifact artifact;
  /// `artifact` is that file itself, so its line numbers are the user's.
  bool artifactIsUsers = false;

  /// The object that `artifact` was linked from is disassembly, whose kernels
  /// have been compared with what they were.
  bool isDisassembly = false;

  // Settled when IR is loaded.
  std::shared_ptr<CodeGenerator> generator;
  unsigned waveSize = 0;
  unsigned codeObjectVersion = 0;

  /// As the clang of its LLVM has it. Only version 6 has generic targets.
  unsigned defaultCodeObjectVersion() const {
    const UsersLlvm &users = job.tools.llvm;
    return users && users.version < 21 && !target.amd->isGeneric() ? 5 : 6;
  }
  bool flushesDenormals() const {
    return options.flag(Option::Ftz) || options.flag(Option::FastMath);
  }
  /// Makes `code` the current code.
  void produce(Artifact code) {
    artifact = std::move(code);
    artifactIsUsers = false;
  }
  /// Goes on with the code of `other`, a compilation for the same job.
  void adoptCodeOf(Compilation other) {
    origin = other.origin;
    // A module has to go before its context.
    module = std::move(other.module);
    context = std::move(other.context);
    artifact = other.artifact;
    artifactIsUsers = other.artifactIsUsers;
    generator = other.generator;
    waveSize = other.waveSize;
    codeObjectVersion = other.codeObjectVersion;
  }
};

inline bool isKernel(const llvm::Function &function) {
  return function.getCallingConv() == llvm::CallingConv::AMDGPU_KERNEL ||
         function.getCallingConv() == llvm::CallingConv::PTX_Kernel;
}

/// Shared memory has this number on both vendors.
constexpr unsigned sharedAddressSpace = 3;

} // namespace kiln
