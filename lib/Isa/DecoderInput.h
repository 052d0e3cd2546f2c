// LLVM 22's AMDGPU disassembler crashes on some bytes and misreads others. This
// is what it is shown instead.
#pragma once

#include "llvm/ADT/ArrayRef.h"

#include <array>
#include <string>

namespace kiln::isa {

/// An instruction and what follows it, with zeros past the end of the code.
class DecoderInput {
public:
  using Words = std::array<uint32_t, 8>;

  DecoderInput(llvm::ArrayRef<uint8_t> code, unsigned generation);

  /// LLVM crashes when it prints such an instruction.
  bool hasReservedSelector() const;
  llvm::ArrayRef<uint8_t> bytes() const {
    return {reinterpret_cast<const uint8_t *>(words.data()), sizeof words};
  }
  /// Gives what LLVM printed for an instruction of `size` bytes its real
  /// literal.
  void mend(std::string &line, uint64_t size) const;

  Words words = {};

private:
  /// The word that has a stand-in; 0 if none has.
  size_t replacedWord = 0;
  uint32_t literal = 0;
};

} // namespace kiln::isa
