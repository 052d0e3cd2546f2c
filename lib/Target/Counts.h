// What ran on the emulator, summed over waves.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>

namespace kiln {

struct Counts {
  enum Class : uint8_t {
    Scalar,
    Vector,
    Matrix,
    ScalarMemory,
    VectorMemory,
    Lds,
    Branch,
    /// Waits, barriers, and what changes only timing.
    Wait,
    ClassCount
  };
  /// As reports have them.
  static constexpr std::array<const char *, ClassCount> classNames = {
      "scalar",        "vector", "matrix", "scalar_memory",
      "vector_memory", "lds",    "branch", "wait"};

  uint64_t allInstructions() const {
    return std::reduce(instructions.begin(), instructions.end());
  }
  Counts &operator+=(const Counts &other) {
    for (size_t index = 0; index < ClassCount; ++index)
      instructions[index] += other.instructions[index];
    ldsConflicts += other.ldsConflicts;
    globalBytesUsed += other.globalBytesUsed;
    globalBytesMoved += other.globalBytesMoved;
    scratchBytes += other.scratchBytes;
    activeLanes += other.activeLanes;
    lanes += other.lanes;
    return *this;
  }
  bool operator==(const Counts &) const = default;

  std::array<uint64_t, ClassCount> instructions = {};
  uint64_t ldsConflicts = 0;
  uint64_t globalBytesUsed = 0, globalBytesMoved = 0;
  uint64_t scratchBytes = 0;
  /// Over the instructions that work on lanes: those in EXEC, and all.
  uint64_t activeLanes = 0, lanes = 0;
};

} // namespace kiln
