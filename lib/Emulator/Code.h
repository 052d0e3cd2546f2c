#pragma once

#include "Emulator/BoundInstruction.h"
#include "Isa/Decoder.h"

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

  Code(const Target &target, const Config &config,
       std::vector<Segment> segments);

  /// Null where there is no code. What cannot be decoded or is not emulated
  /// gives an instruction that faults.
  const BoundInstruction *at(uint64_t address);

private:
  void decode(llvm::ArrayRef<uint8_t> bytes, BoundInstruction &instruction);

  Config config;
  std::vector<Segment> segments;
  isa::ChipTables tables;
  isa::Decoder decoder;
  std::mutex mutex;
  std::map<uint64_t, BoundInstruction> decoded;
};

} // namespace kiln::emulator
