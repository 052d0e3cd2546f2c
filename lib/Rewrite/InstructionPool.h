#pragma once

#include "Isa/Decoder.h"
#include "Rewrite/TrialAssembler.h"

#include "llvm/ADT/StringMap.h"

#include <map>

namespace kiln::rewrite {

using isa::Instruction;
using isa::Use;

struct SpelledInstruction : Instruction {
  /// Set by `InstructionPool::spellAll`: whether `text` assembles to the same
  /// bytes.
  bool reencodes = false;
};

/// The instructions of one chip and wave size. Code repeats itself so much that
/// each distinct instruction is decoded, printed and checked only once.
class InstructionPool {
public:
  InstructionPool(const Target &target, unsigned waveSize, unsigned version);

  /// The instruction that `code`, of four bytes or more, starts with.
  const Instruction &decode(llvm::StringRef code) { return find(code).second; }
  /// The same, with its text, which the next `spellAll` tries out.
  const SpelledInstruction &decodeForText(llvm::StringRef code);
  /// `assembler` is what the text has to satisfy.
  void spellAll(const TrialAssembler &assembler);

  const TrialAssembler &assembler() const { return code; }

private:
  using Entry = llvm::StringMapEntry<SpelledInstruction>;
  Entry &find(llvm::StringRef code);

  TrialAssembler code;
  isa::Decoder decoder;
  /// The size of the latest instruction with each first word.
  llvm::DenseMap<uint64_t, uint8_t> likelySize;
  llvm::StringMap<SpelledInstruction, llvm::BumpPtrAllocator> known;
  std::vector<Entry *> unspelled;
};

/// The pools for the wave sizes of one code object.
class InstructionPools {
public:
  InstructionPools(const Target &target, unsigned version)
      : target(target), version(version) {}

  InstructionPool &operator[](unsigned waveSize) {
    return bySize.try_emplace(waveSize, target, waveSize, version)
        .first->second;
  }
  void spellAll(unsigned assemblerWaveSize) {
    const TrialAssembler &assembler = (*this)[assemblerWaveSize].assembler();
    for (auto &[size, pool] : bySize)
      pool.spellAll(assembler);
  }

private:
  Target target;
  unsigned version;
  std::map<unsigned, InstructionPool> bySize;
};

} // namespace kiln::rewrite
