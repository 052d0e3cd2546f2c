#pragma once

#include "Emulator/Instruction.h"
#include "Target/Target.h"

#include <map>
#include <mutex>

namespace kiln::emulator {

/// The traits that all kernels for `target` share, or why it is not emulated.
llvm::Expected<Isa> isaOf(const Target &target);

/// A code object's instructions, each decoded when it is first reached.
/// Thread-safe.
class Code {
public:
  /// `bytes` start at `address`, and must outlive the result.
  struct Segment {
    uint64_t address;
    llvm::ArrayRef<uint8_t> bytes;
  };

  Code(const Target &target, const Isa &isa, std::vector<Segment> segments);
  ~Code();

  /// Null where there is no code. What cannot be decoded or is not emulated
  /// gives an instruction that faults.
  const Instruction *at(uint64_t address);

private:
  struct Disassembler;
  void decode(llvm::ArrayRef<uint8_t> bytes, Instruction &instruction);

  Isa isa;
  std::vector<Segment> segments;
  std::unique_ptr<Disassembler> disassembler;
  std::mutex mutex;
  std::map<uint64_t, Instruction> decoded;
};

} // namespace kiln::emulator
