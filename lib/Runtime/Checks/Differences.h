// Compares two outcomes of a launch, element by element.
#pragma once

#include "Runtime/Checks/Outcome.h"
#include "Support/ElementType.h"

namespace kiln {

class EmulatedGpu;

/// Memory from an address on, as the user knows it.
struct Buffer {
  /// Arguments come first, in their order.
  uint64_t rank = 0;
  Address start = 0;
  /// "argument 2".
  std::string name;
  /// Null if it is not known.
  const ElementType *type = nullptr;
};

/// The first in one buffer.
struct Difference {
  /// "element 3 of argument 0".
  std::string element() const;
  std::string value(size_t side) const;
  /// As `--tolerance` counts it; infinite unless they are floats.
  double distance() const;

  Buffer buffer;
  /// Of the element's first byte that differs.
  Address address = 0;
  std::array<uint64_t, 2> bits = {};
  /// Of the buffer's elements that differ, and the largest distance.
  uint64_t count = 0;
  double farthest = 0;
};

class Differences {
public:
  /// Memory must be as it was before the launch whenever this is used.
  Differences(EmulatedGpu &gpu, const Kernel &kernel, llvm::StringRef arguments,
              llvm::ArrayRef<Variable> variables);

  /// In the order of the buffers' ranks.
  std::vector<Difference> between(const Outcome &left, const Outcome &right);
  bool changesAnything(const Outcome &outcome) const;

  /// A buffer of unknown type whose differences were forgiven as those of f32.
  std::string guessed;

private:
  /// Unset for memory that is not the program's.
  std::optional<Buffer> bufferAt(Address address) const;
  bool isForgiven(const Difference &difference);
  void comparePiece(Address start, std::array<const Outcome *, 2> sides,
                    std::map<Address, Difference> &found);

  EmulatedGpu &gpu;
  /// By where they point.
  std::map<Address, Buffer> arguments;
  llvm::ArrayRef<Variable> variables;
};

} // namespace kiln
