#include "Isa/DecoderInput.h"

#include "Support/Diagnostic.h"

namespace kiln::isa {

/// Values of the first source in VOP1, VOP2 and VOPC that call for more words.
enum : uint32_t {
  Dpp8 = 0xe9,
  Dpp8Inactive = 0xea,
  Sdwa = 0xf9,
  Dpp = 0xfa,
  Literal64 = 0xfe
};

constexpr uint32_t standIn = 0x5aa5;

static bool isShortVector(uint32_t word) { return word >> 31 == 0; }
static uint32_t firstSource(uint32_t word) { return word & 0x1ff; }

/// The word that would be the literal, in the encodings where one may be
/// mandatory: VOP2, the scalar ones and VOPD. 0 in the others.
static size_t literalPosition(uint32_t word, unsigned generation) {
  if (generation >= 12 &&
      (uint8_t(word) == Literal64 || uint8_t(word >> 8) == Literal64))
    return 0;
  if (isShortVector(word))
    return !llvm::is_contained<uint32_t>({Dpp8, Dpp8Inactive, Sdwa, Dpp},
                                         firstSource(word));
  if (word >> 30 == 0b10)
    return 1;
  return generation >= 11 && word >> 26 == 0b110010 ? 2 : 0;
}

DecoderInput::DecoderInput(llvm::ArrayRef<uint8_t> code, unsigned generation) {
  std::memcpy(words.data(), code.data(), std::min(code.size(), sizeof words));
  // LLVM takes a mandatory literal from 128 to 255, as in `v_fmaak_f32`, for
  // the code of an inline constant.
  size_t position = literalPosition(words[0], generation);
  if (position == 0 || words[position] >> 7 != 1)
    return;
  replacedWord = position;
  literal = std::exchange(words[position], standIn);
}

bool DecoderInput::hasReservedSelector() const {
  constexpr uint32_t comparison = 0x3e;
  if (!isShortVector(words[0]) || firstSource(words[0]) != Sdwa)
    return false;
  auto isReserved = [&](unsigned offset, uint32_t mask) {
    return (words[1] >> offset & mask) == mask;
  };
  return isReserved(16, 7) || isReserved(24, 7) ||
         (words[0] >> 25 != comparison &&
          (isReserved(8, 7) || isReserved(11, 3)));
}

void DecoderInput::mend(std::string &line, uint64_t size) const {
  if (replacedWord == 0 || size <= 4 * replacedWord)
    return;
  std::string shown = text("{0:x}", standIn);
  for (size_t at = 0; (at = line.find(shown)) != std::string::npos;)
    line.replace(at, shown.size(), text("{0:x}", literal));
}

} // namespace kiln::isa
