#pragma once

#include "Emulator/Disassembler.h"

#include <map>
#include <mutex>

namespace kiln::emulator {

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

  /// Null where there is no code. What cannot be decoded or is not emulated
  /// gives an instruction that faults.
  const Instruction *at(uint64_t address);

private:
  void decode(llvm::ArrayRef<uint8_t> bytes, Instruction &instruction);

  Isa isa;
  std::vector<Segment> segments;
  Disassembler disassembler;
  std::mutex mutex;
  std::map<uint64_t, Instruction> decoded;
};

} // namespace kiln::emulator
