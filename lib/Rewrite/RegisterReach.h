// The registers that a kernel can come to use, its callees' included.
#pragma once

#include "Rewrite/Program.h"

namespace kiln::disassembly {

struct Usage {
  RegisterCounts counts = {};
  /// The instruction that reaches furthest into each register file.
  std::array<Place, RegisterFileCount> places;
  /// As `Instruction::topSgprs`.
  unsigned topSgprs = 0;

  void add(const Usage &other);
};

class RegisterReach {
public:
  RegisterReach(const Program &program, Decoders &decoders)
      : program(program), decoders(decoders) {}

  /// With `throughPointers`, a call whose target is not known counts as one of
  /// each function whose address is in data, or is taken by the caller.
  Usage of(const Kernel &kernel, bool throughPointers);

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
    llvm::MCRegister reg;
  };
  /// A place in the code, and the addresses that are held on a way there.
  struct Path {
    Place place;
    std::map<uint16_t, Held> held;
  };

  const Summary &summaryOf(Place entry);
  void step(Path path, Summary &summary, std::vector<Path> &pending);
  std::optional<Place> loadFrom(Place address) const;
  bool isCode(Place place) const { return program.pieces[place.piece].isCode; }

  const Program &program;
  Decoders &decoders;
  std::map<Place, Summary> summaries;
};

} // namespace kiln::disassembly
