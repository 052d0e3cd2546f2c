// Where each wave is: in which workgroup, and through which calls.
#pragma once

#include "Emulator/Dispatch.h"

#include <set>

namespace kiln::emulator {

/// An instruction, as some calls led to it.
struct Site {
  auto operator<=>(const Site &) const = default;

  const BoundInstruction *instruction = nullptr;
  /// Null in the kernel itself.
  const Site *call = nullptr;
};

/// Who did something, and where.
struct Witness {
  Site site;
  U64 group = 0;
  unsigned wave = 0;
  std::optional<unsigned> lane;
};

/// A wave at its instruction.
struct Step {
  Witness witness(std::optional<unsigned> lane = std::nullopt) const {
    return {site, group, wave.number(), lane};
  }

  Wave &wave;
  Site site;
  U64 group;
  /// Numbers the waves of all compute units.
  size_t slot;
};

class Steps {
public:
  explicit Steps(const Dispatch &dispatch)
      : wavesPerGroup(dispatch.wavesPerGroup), groups(dispatch.residentGroups),
        calls(groups.size() * wavesPerGroup) {}

  void start(unsigned unit, U64 group) {
    groups[unit] = group;
    std::fill_n(&calls[unit * wavesPerGroup], wavesPerGroup, nullptr);
  }
  Step of(Wave &wave) const {
    size_t slot = wave.unit * wavesPerGroup + wave.number();
    return {wave, {wave.instruction, calls[slot]}, groups[wave.unit], slot};
  }
  /// Notes a call or a return that `wave` is about to make.
  void follow(Wave &wave) {
    if (wave.instruction->decoded.movesControl())
      followJump(of(wave));
  }

private:
  void followJump(const Step &step);

  size_t wavesPerGroup;
  std::vector<U64> groups;
  std::vector<const Site *> calls;
  std::set<Site> known;
};

} // namespace kiln::emulator
