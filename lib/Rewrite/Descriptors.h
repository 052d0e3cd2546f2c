// Kernel descriptors as `.amdhsa_kernel` directives.
#pragma once

#include "Rewrite/MovableCode.h"

namespace kiln::rewrite {

struct DescriptorText {
  /// The lines between `.amdhsa_kernel` and `.end_amdhsa_kernel`.
  std::string directives;
  /// As in `Origin::KernelRecord`.
  std::map<unsigned, uint32_t> extraBits;
};

class DescriptorSpeller {
public:
  DescriptorSpeller(const Target &target, const TrialAssembler &assembler)
      : target(target), assembler(assembler) {}

  /// Nothing if the assembler does not make these bytes of any directives.
  std::optional<DescriptorText> spell(llvm::StringRef descriptor,
                                      unsigned waveSize, unsigned usedSgprs);

private:
  const Target &target;
  const TrialAssembler &assembler;
  /// What the assembler made of each text so far.
  llvm::StringMap<std::optional<std::string>> assembled;
};

/// The bytes as words with comments. `entry` is the expression for the
/// distance to the code.
std::string spellDescriptorWords(llvm::StringRef descriptor,
                                 llvm::StringRef entry);

} // namespace kiln::rewrite
