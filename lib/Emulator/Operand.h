#pragma once

#include "Emulator/Config.h"

namespace kiln::emulator {

/// A value, or where a wave keeps it.
struct Operand {
  enum Kind : uint8_t {
    /// `off`.
    Absent,
    Scalar,
    Vector,
    /// Bits that stand as they are.
    Constant,
    /// 32 bits that the operand's type may widen.
    Literal,
    /// An inline constant such as 0.5; `value` holds a double.
    Real,
    Unknown
  };

  Kind kind = Absent;
  isa::Part part = isa::Whole;
  bool negated = false;
  bool absolute = false;
  bool signExtended = false;
  uint16_t index = 0;
  uint16_t count = 1;
  uint64_t value = 0;

  static Operand scalar(unsigned index, unsigned count = 1) {
    return {.kind = Scalar, .index = uint16_t(index), .count = uint16_t(count)};
  }
  static Operand of(const isa::Registers &registers, const Config &config) {
    unsigned base = registers.file == Agprs ? config.firstAccumulator : 0;
    return {.kind = registers.file == Sgprs ? Scalar : Vector,
            .part = registers.part,
            .index = uint16_t(base + registers.first),
            .count = registers.count};
  }
  static Operand constant(uint64_t value) {
    return {.kind = Constant, .value = value};
  }
  Operand with(isa::Part chosen) const {
    Operand operand = *this;
    operand.part = chosen;
    return operand;
  }
};

} // namespace kiln::emulator
