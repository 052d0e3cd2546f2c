// The manuals show these layouts only in pictures. They agree with AMD's
// rocjitsu, and with what Triton's kernels expect.
#include "Emulator/Opcodes/Transposes.h"

#include "Emulator/HostVectors.h"

namespace kiln::emulator {

/// Each lane has `Items` elements of `Width` bits.
template <unsigned Width, unsigned Items, unsigned Group>
static void turn(const Row *from, Row *__restrict to, unsigned lanes) {
  constexpr unsigned rows = Width * Items / 32, lanesPerRow = Group / Items;
  for (unsigned first = 0; first < lanes; first += Group)
#pragma unroll
    for (unsigned column = 0; column < Group; ++column) {
      unsigned position = column % Items * Width;
      __uint128_t bits = 0;
#pragma unroll
      for (unsigned item = 0; item < Items; ++item) {
        unsigned lane = first + item * lanesPerRow + column / Items;
        U64 next =
            position % 32 + Width > 32 ? from[position / 32 + 1][lane] : 0;
        U64 words = next << 32 | from[position / 32][lane];
        bits |= __uint128_t(words >> position % 32 & lowBits(Width))
                << item * Width;
      }
      for (unsigned row = 0; row < rows; ++row)
        to[row][first + column] = bits >> 32 * row;
    }
}

llvm::ArrayRef<Transposition> sharedTranspositions() {
  static const Transposition all[] = {
      {"ds_read_b64_tr_b16", 8, fastest<turn<16, 4, 16>>()},
      {"ds_read_b64_tr_b8", 8, turn<8, 8, 16>},
      {"ds_read_b96_tr_b6", 12, turn<6, 16, 16>},
      {"ds_read_b64_tr_b4", 8, turn<4, 16, 16>}};
  return all;
}

llvm::ArrayRef<Transposition> globalTranspositions() {
  static constexpr Transposition all[] = {
      {"global_load_tr_b128", 16, turn<16, 8, 8>},
      {"global_load_tr_b64", 8, turn<8, 8, 8>}};
  return all;
}

} // namespace kiln::emulator
