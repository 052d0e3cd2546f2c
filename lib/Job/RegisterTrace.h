// How one kernel uses its vector registers, for either vendor.
#pragma once

#include "Target/SourceLine.h"

#include <optional>
#include <vector>

namespace kiln {

struct RegisterTrace {
  struct Instruction {
    uint64_t address = 0;
    std::string text;
    /// The user's line among its inlined frames; 0 if it has none.
    uint32_t line = 0;
    /// An index into `files`.
    uint32_t file = 0;
    uint16_t liveRegisters = 0;
    uint16_t loopDepth = 0;
    /// Set for the first of a function.
    std::string function;
  };
  /// A store to the stack or to a lane, or a load from there.
  struct Spill {
    uint32_t instruction = 0;
    /// The instruction that made the value, if that is known.
    std::optional<uint32_t> maker;
    bool isStore = false;
    bool isOfSgpr = false;
  };

  std::vector<std::string> files;
  /// The kernel's, then its callees'. Unless a listing was asked for, only
  /// those that the other members refer to.
  std::vector<Instruction> instructions;
  uint32_t peak = 0;
  /// For each register that is alive there, the instruction that made its
  /// value; none for what the function was given.
  std::vector<std::optional<uint32_t>> makers;
  std::vector<Spill> spills;
  /// The function that the peak is in, if that is not the kernel.
  std::string peakFunction;
};

/// `frames` are its own line and the calls that were inlined to get there. It
/// gets the innermost that is in the kernel's folder, and so not a library's.
void setLine(RegisterTrace &trace, RegisterTrace::Instruction &instruction,
             const std::vector<SourceLine> &frames);

} // namespace kiln
