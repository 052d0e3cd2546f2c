#pragma once

#include "Emulator/Operand.h"

#include <array>

namespace kiln::emulator {

/// A bit for each register of a wave.
class RegisterSet {
public:
  /// Some bits of one word. An instruction's registers take few of these.
  struct Piece {
    uint64_t bits;
    size_t word;
  };
  /// The second is empty unless the registers cross the end of a word.
  static std::array<Piece, 2> piecesOf(const Operand &registers) {
    size_t first =
        registers.index + (registers.kind == Operand::Vector ? firstVector : 0);
    uint64_t bits = (uint64_t(1) << registers.count) - 1;
    return {{{bits << first % 64, first / 64},
             {bits >> 1 >> (63 - first % 64), first / 64 + 1}}};
  }

  void add(const std::array<Piece, 2> &pieces) {
    for (Piece piece : pieces)
      words[piece.word] |= piece.bits;
  }
  uint64_t common(Piece piece) const { return words[piece.word] & piece.bits; }

private:
  static constexpr size_t firstVector = (sgpr::count + 63) / 64 * 64;
  std::array<uint64_t, (firstVector + maxVectorRegisters) / 64 + 1> words = {};
};

} // namespace kiln::emulator
