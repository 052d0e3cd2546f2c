#pragma once

#include "Isa/Registers.h"

#include "llvm/ADT/bit.h"

#include <ranges>

namespace kiln::analysis {

/// Whole registers of all files.
class RegisterSet {
public:
  static constexpr unsigned perFile = 256;
  static constexpr unsigned slots = perFile * RegisterFileCount;
  /// A number below `slots`.
  static unsigned slotOf(RegisterFile file, unsigned index) {
    return (file * perFile) + (index % perFile);
  }
  static auto slotsOf(const isa::Registers &registers) {
    unsigned first = slotOf(registers.file, registers.first);
    // A range that LLVM decodes can reach past the end of its file.
    return std::views::iota(first, std::min(first + registers.count,
                                            (registers.file + 1) * perFile));
  }

  bool has(unsigned slot) const { return words[slot / 64] >> slot % 64 & 1; }
  bool hasAny(const isa::Registers &registers) const {
    return std::ranges::any_of(slotsOf(registers),
                               [&](unsigned slot) { return has(slot); });
  }
  unsigned count(RegisterFile file) const {
    unsigned total = 0;
    for (unsigned word = 0; word < perFile / 64; ++word)
      total += llvm::popcount(words[(file * perFile / 64) + word]);
    return total;
  }

  void add(const isa::Registers &registers) {
    for (unsigned slot : slotsOf(registers))
      words[slot / 64] |= uint64_t(1) << slot % 64;
  }
  void addFile(RegisterFile file) { add({.file = file, .count = perFile}); }
  void remove(const isa::Registers &registers) {
    for (unsigned slot : slotsOf(registers))
      words[slot / 64] &= ~(uint64_t(1) << slot % 64);
  }
  void keepOnly(const RegisterSet &other) {
    for (size_t word = 0; word < words.size(); ++word)
      words[word] &= other.words[word];
  }
  /// Adds those of `other`, and returns whether any is new.
  bool join(const RegisterSet &other) {
    uint64_t added = 0;
    for (size_t word = 0; word < words.size(); ++word) {
      added |= other.words[word] & ~words[word];
      words[word] |= other.words[word];
    }
    return added;
  }

private:
  std::array<uint64_t, slots / 64> words = {};
};

} // namespace kiln::analysis
