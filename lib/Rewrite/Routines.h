// Where the code can go from an entry, and which registers it uses on the way.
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
  /// A `scratch_*` instruction.
  std::optional<Place> scratchAccess;

  void add(const Usage &other);
};

struct Destinations {
  /// Returns whether there are more now.
  bool add(const Destinations &other);

  std::set<Place> known;
  bool hasUnknown = false;
};

/// The part of one piece that an entry leads to.
struct Routine {
  Usage usage;
  /// Both in other pieces.
  std::set<Place> successors, addressed;
  /// Of each branch, jump and call, by its offset.
  std::map<int64_t, Destinations> jumps;
  bool callsThroughPointer = false;
};

class Routines {
public:
  Routines(const MovableCode &program, InstructionPools &pools)
      : program(program), pools(pools) {}

  const Routine &at(Place entry);
  /// `entries`, and then the places in other pieces that they are known to lead
  /// to.
  std::vector<Place> reachedFrom(std::vector<Place> entries);
  /// With its callees'. With `throughPointers`, a call whose target is not
  /// known counts as one of each function whose address is in data, or is taken
  /// by the caller.
  Usage usageOf(const KernelEntry &kernel, bool throughPointers);
  const isa::ChipTables &tables() {
    return pools[program.kernels.empty() ? program.target.amd->family.waveSize
                                         : program.pieces[0].waveSize]
        .assembler();
  }
  /// There must be room for one.
  const Instruction &instructionAt(Place place) {
    const Piece &piece = program.pieces[place.piece];
    const Instruction *known = piece.instructions[place.offset / 4];
    return known ? *known
                 : pools[piece.waveSize].decode(
                       llvm::StringRef(piece.bytes).substr(place.offset));
  }
  /// As LLVM prints it, but a branch has the address that it leads to.
  std::string textAt(Place place);

  const MovableCode &program;
  InstructionPools &pools;

private:
  std::map<Place, Routine> known;
};

} // namespace kiln::rewrite
