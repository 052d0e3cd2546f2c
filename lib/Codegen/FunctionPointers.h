#pragma once

#include "Codegen/Assembler.h"

namespace kiln {

/// Follows the relocations of an object from code, through tables in data, to
/// the functions that the code can call indirectly.
class FunctionPointers {
public:
  /// `object` must outlive the result.
  static llvm::Expected<FunctionPointers> read(const Elf &object);

  /// The functions whose addresses are in the data that the instructions from
  /// `first` to `last` refer to, or in the data that this points to.
  std::vector<llvm::StringRef> loadedBy(const TracedInstruction &first,
                                        const TracedInstruction &last) const;

private:
  /// A section's name, and an offset in it.
  using Spot = std::pair<llvm::StringRef, uint64_t>;
  std::pair<Spot, Spot> extentOf(Spot data) const;

  std::map<Spot, Spot> targets;
  std::map<Spot, llvm::StringRef> functions;
  std::map<Spot, uint64_t> objectSizes;
};

} // namespace kiln
