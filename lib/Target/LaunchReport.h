// What an emulated launch has to say. It crosses the boundary of
// Target/Emulator.h, so it holds no LLVM type.
#pragma once

#include "Target/SourceLine.h"

#include <array>
#include <optional>
#include <vector>

namespace kiln::emulator {

/// An instruction of a code object.
struct CodePlace {
  /// "`s_trap 2` at 0x1940".
  std::string name() const;
  /// The same, and "(square+0x40)".
  std::string describe() const;

  uint64_t address = 0;
  std::string instruction;
  /// Empty outside of any function.
  std::string symbol;
  /// Its own first, then those of the inlined calls around it. The runtime
  /// fills them in.
  std::vector<SourceLine> lines;
  /// In the assembly that the user gave, if any.
  SourceLine assembly;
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

  Kind kind = Trap;
  std::string message;
  CodePlace place;
  std::array<uint32_t, 3> workgroup = {};
  unsigned wave = 0, lane = 0;
  /// The call to the function that holds `place`, where it is known.
  std::optional<CodePlace> caller;
  /// Such as the load that a wait is missing for. The message has the `name` of
  /// the first.
  std::vector<CodePlace> related;
};

/// What ran, summed over all waves.
struct Counts {
  uint64_t instructions = 0;
  /// The lanes that EXEC held at each of those.
  uint64_t activeLanes = 0;
};

struct LaunchReport {
  /// Why the launch failed, where no instruction is to blame. Mostly, the
  /// kernel could not start.
  std::string refusal;
  /// A fault ends the launch, so it is the last.
  std::vector<LaunchFinding> findings;
  /// Zero unless the launch asked for them.
  Counts counts;
};

} // namespace kiln::emulator
