// What an emulated launch has to say. It crosses the boundary of
// Target/Emulator.h, so it holds no LLVM type.
#pragma once

#include "Target/SourceLine.h"

#include <array>
#include <vector>

namespace kiln::emulator {

/// An instruction of a code object.
struct CodePlace {
  /// "`s_trap 2` at 0x1940 (square+0x40, square.hip:12)".
  std::string describe() const;

  uint64_t address = 0;
  std::string instruction;
  /// Empty outside of any function.
  std::string symbol;
  /// Its own first, then those of the inlined calls around it. The runtime
  /// fills them in.
  std::vector<SourceLine> lines;
};

struct LaunchFinding {
  enum Kind : uint8_t {
    MissingWait,
    OutOfBounds,
    /// The code takes more than its kernel descriptor asks for.
    Descriptor,
    Barrier,
    Trap,
    NotEmulated,
    /// By the time limit, or by the caller.
    Stopped
  };
  std::string describe() const;

  Kind kind = Trap;
  std::string message;
  CodePlace place;
  std::array<uint32_t, 3> workgroup = {};
  unsigned wave = 0, lane = 0;
};

/// What ran, summed over all waves.
struct Counts {
  uint64_t instructions = 0;
  /// The lanes that EXEC held at each of those.
  uint64_t activeLanes = 0;
};

struct LaunchReport {
  /// Why the kernel could not start; empty if it did.
  std::string refusal;
  /// A fault ends the launch, so it is the last.
  std::vector<LaunchFinding> findings;
  /// Zero unless the launch asked for them.
  Counts counts;
};

} // namespace kiln::emulator
