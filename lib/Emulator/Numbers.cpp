#include "Emulator/Numbers.h"

#include "llvm/ADT/APFloat.h"

#include <array>

using llvm::APFloat;

namespace kiln::emulator {

double halfToDouble(U16 bits) {
  U64 sign = U64(bits >> 15) << 63;
  U64 exponent = bits >> 10 & 31;
  U64 fraction = bits & 1023;
  if (exponent == 0)
    return std::bit_cast<double>(sign | toBits(double(fraction) * 0x1p-24));
  exponent = exponent == 31 ? 2047 : exponent - 15 + 1023;
  return std::bit_cast<double>(sign | exponent << 52 | fraction << 42);
}

U16 doubleToHalf(double value) {
  U64 bits = toBits(value);
  U16 sign = bits >> 48 & 0x8000;
  if (std::isnan(value))
    return sign | 0x7e00 | (bits >> 42 & 1023);

  // The sum has a half's precision, so the host does the rounding.
  U64 exponent = std::clamp<U64>(bits >> 52 & 2047, 1023 - 14, 1023 + 16);
  double large = std::copysign(fromBits<double>((exponent + 42) << 52), value);
  double rounded = (value + large) - large;
  double size = std::abs(rounded);
  // Overflow gives infinity or the largest number, as it does for a float.
  if (size > 65504)
    return sign | (std::isinf(float(rounded * 0x1p112)) ? 0x7c00 : 0x7bff);
  if (size < 0x1p-14)
    return sign | U16(size * 0x1p24);
  return sign | U16((toBits(size) >> 42) - ((1023 - 15) << 10));
}

static const llvm::fltSemantics &semanticsOf(Float8 format) {
  switch (format) {
  case Float8::E4M3Fnuz:
    return APFloat::Float8E4M3FNUZ();
  case Float8::E5M2Fnuz:
    return APFloat::Float8E5M2FNUZ();
  case Float8::E4M3:
    return APFloat::Float8E4M3FN();
  default:
    return APFloat::Float8E5M2();
  }
}

float float8ToFloat(uint8_t bits, Float8 format) {
  static const auto values = [] {
    std::array<float, 4 * 256> table;
    for (unsigned index = 0; index < table.size(); ++index)
      table[index] =
          APFloat(semanticsOf(Float8(index / 256)), llvm::APInt(8, index % 256))
              .convertToFloat();
    return table;
  }();
  return values[unsigned(format) * 256 + bits];
}

uint8_t floatToFloat8(float value, Float8 format) {
  APFloat number(value);
  bool inexact = false;
  number.convert(semanticsOf(format), APFloat::rmNearestTiesToEven, &inexact);
  return number.bitcastToAPInt().getZExtValue();
}

} // namespace kiln::emulator
