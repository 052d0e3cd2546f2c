#include "Emulator/Elements.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringSwitch.h"

#include <array>

using llvm::APFloat;

namespace kiln::emulator {

Element elementNamed(llvm::StringRef name, const Config &config) {
  using enum Element;
  return llvm::StringSwitch<Element>(name)
      .Case("fp8", config.standardFloat8 ? Fp8 : Fp8Fnuz)
      .Case("bf8", config.standardFloat8 ? Bf8 : Bf8Fnuz)
      .Case("fp6", Fp6)
      .Case("bf6", Bf6)
      .Case("fp4", Fp4)
      .Case("iu4", U4)
      .Case("iu8", U8)
      .Case("i8", I8)
      .Case("f16", F16)
      .Case("bf16", Bf16)
      .Case("i32", Element::I32)
      .Case("xf32", Xf32)
      .Case("f64", F64)
      .Default(F32);
}

static const llvm::fltSemantics &semanticsOf(Element element) {
  switch (element) {
  case Element::Fp8:
    return APFloat::Float8E4M3FN();
  case Element::Bf8:
    return APFloat::Float8E5M2();
  case Element::Fp6:
    return APFloat::Float6E2M3FN();
  case Element::Bf6:
    return APFloat::Float6E3M2FN();
  case Element::Fp4:
    return APFloat::Float4E2M1FN();
  case Element::Fp8Fnuz:
    return APFloat::Float8E4M3FNUZ();
  case Element::Bf8Fnuz:
    return APFloat::Float8E5M2FNUZ();
  case Element::F16:
    return APFloat::IEEEhalf();
  case Element::Bf16:
    return APFloat::BFloat();
  default:
    return APFloat::IEEEsingle();
  }
}

static float smallValue(U32 byte, Element element) {
  unsigned width = widthOf(element);
  if (element == Element::I4 || element == Element::I8)
    return bitField(I32(byte), 0, width);
  U32 bits = bitField(byte, 0, width);
  if (element == Element::U4 || element == Element::U8)
    return bits;
  return APFloat(semanticsOf(element), llvm::APInt(width, bits))
      .convertToFloat();
}

const float *valuesOf(Element element) {
  static const auto values = [] {
    std::array<float, 256 * unsigned(Element::F16)> table;
    for (unsigned index = 0; index < table.size(); ++index)
      table[index] = smallValue(index % 256, Element(index / 256));
    return table;
  }();
  return &values[256 * unsigned(element)];
}

float decode(U32 bits, Element element) {
  return widthOf(element) <= 8      ? valuesOf(element)[bits & 255]
         : element == Element::F16  ? float(halfToDouble(bits))
         : element == Element::Bf16 ? bfloatToFloat(bits)
                                    : fromBits<float>(bits);
}

U32 encode(double value, Element element, Overflow overflow) {
  const llvm::fltSemantics &semantics = semanticsOf(element);
  APFloat largest = APFloat::getLargest(semantics, std::signbit(value));
  bool isTooLarge = std::abs(value) > std::abs(largest.convertToDouble());
  // Types of 4 and 6 bits have neither an infinity nor a NaN.
  bool clamps = widthOf(element) < 8 ? isTooLarge || std::isnan(value)
                : std::isinf(value)
                    ? overflow == Overflow::ClampsAll
                    : isTooLarge && overflow != Overflow::ToSpecial;
  APFloat number = clamps ? largest : APFloat(value);
  bool inexact = false;
  number.convert(semantics, APFloat::rmNearestTiesToEven, &inexact);
  return number.bitcastToAPInt().getZExtValue();
}

double roundStochastically(double value, Element element, U32 random) {
  if (value == 0 || !std::isfinite(value))
    return value;
  const llvm::fltSemantics &semantics = semanticsOf(element);
  int kept = int(APFloat::semanticsPrecision(semantics)) - 1;
  int dropped = std::numeric_limits<float>::digits - 1 - kept;
  int lastPlace = std::max<int>(std::ilogb(value),
                                APFloat::semanticsMinExponent(semantics)) -
                  kept;
  U64 fine = U64(std::ldexp(std::abs(value), dropped - lastPlace));
  U64 units = (fine + (random >> (32 - dropped))) >> dropped;
  return std::copysign(std::ldexp(double(units), lastPlace), value);
}

} // namespace kiln::emulator
