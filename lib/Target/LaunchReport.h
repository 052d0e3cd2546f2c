// What an emulated launch has to say. It crosses the boundary of
// Target/Emulator.h, so it holds no LLVM type.
#pragma once

#include "Target/Counts.h"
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
  /// The addresses of the calls that led here, the latest first, where a check
  /// has followed them.
  std::vector<uint64_t> calls;
  /// Its own first, then those of the inlined calls around it, and of `calls`.
  /// The runtime fills them in.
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
    Race,
    Uninitialized,
    Mismatch,
    Trap,
    NotEmulated,
    /// By the time limit, or by the caller.
    Stopped
  };

  Kind kind = Trap;
  std::string message;
  CodePlace place;
  std::array<uint32_t, 3> workgroup = {};
  unsigned wave = 0;
  std::optional<unsigned> lane;
  /// The call to the function that holds `place`, where it is known.
  std::optional<CodePlace> caller;
  /// Such as the load that a wait is missing for. The message has the `name` of
  /// the first.
  std::vector<CodePlace> related;
  /// How often a wave ran into it. The workgroup, wave and lane are the first.
  uint64_t count = 1;
};

struct CountedInstruction {
  CodePlace place;
  Counts counts;
};

/// A piece of global memory as it was before a launch wrote to it.
struct Overwritten {
  uint64_t address = 0;
  std::string bytes;
};

struct LaunchReport {
  /// Why the launch failed, where no instruction is to blame. Mostly, the
  /// kernel could not start.
  std::string refusal;
  /// What ended the launch.
  std::optional<LaunchFinding> fault;

  // The rest is empty unless the launch asked for it.
  std::vector<LaunchFinding> findings;
  /// Each thread has its own entries.
  std::vector<CountedInstruction> profile;
  std::vector<Overwritten> journal;
  /// The last store to the address that was watched.
  std::optional<LaunchFinding> watchedStore;
};

} // namespace kiln::emulator
