// The registers that a kernel can come to use, its callees' included.
#pragma once

#include "Rewrite/MovableCode.h"

namespace kiln::rewrite {

struct Usage {
  RegisterCounts counts = {};
  /// The instruction that reaches furthest into each register file.
  std::array<Place, RegisterFileCount> places;
  /// Up to gfx9, VCC and the like are the highest of a wave's SGPRs. This many
  /// of those are used.
  unsigned topSgprs = 0;

  void add(const Usage &other);
};

class RegisterReach {
public:
  RegisterReach(const MovableCode &program, InstructionPools &pools)
      : program(program), pools(pools) {}

  /// With `throughPointers`, a call whose target is not known counts as one of
  /// each function whose address is in data, or is taken by the caller.
  Usage of(const KernelEntry &kernel, bool throughPointers);

private:
  struct Summary {
    Usage usage;
    /// Both in other pieces.
    std::set<Place> successors, addressed;
    bool callsThroughPointer = false;
  };
  /// An address in a register.
  struct Held {
    Place address;
    /// A write to any of these loses it.
    std::optional<isa::Registers> registers;
  };
  /// A place in the code, and the addresses that are held on a way there, by
  /// the number of an SGPR or of a VGPR's lane.
  struct Path {
    Place place;
    std::map<uint16_t, Held> held;
  };

  const Summary &summaryOf(Place entry);
  void step(Path path, Summary &summary, std::vector<Path> &pending);
  std::optional<Place> loadFrom(Place address) const;
  bool isCode(Place place) const { return program.pieces[place.piece].isCode; }

  const MovableCode &program;
  InstructionPools &pools;
  std::map<Place, Summary> summaries;
};

} // namespace kiln::rewrite
