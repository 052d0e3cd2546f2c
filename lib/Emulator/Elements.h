// The types of the numbers that are packed into registers: the elements of
// matrices, and what is converted to and from floats of 8 bits and fewer.
#pragma once

#include "Emulator/Config.h"
#include "Emulator/Numbers.h"

namespace kiln::emulator {

enum class Element : uint8_t {
  /// In the order in which `cbsz` and `blgp` number them.
  Fp8,
  Bf8,
  Fp6,
  Bf6,
  Fp4,
  /// gfx942's, which have one zero and one NaN.
  Fp8Fnuz,
  Bf8Fnuz,
  I4,
  U4,
  I8,
  U8,
  F16,
  Bf16,
  I32,
  F32,
  Xf32,
  F64
};

constexpr unsigned widthOf(Element element) {
  constexpr uint8_t widths[] = {8, 8, 6,  6,  4,  8,  8,  4, 4,
                                8, 8, 16, 16, 32, 32, 32, 64};
  return widths[unsigned(element)];
}

/// `name` is as in a mnemonic, such as "bf8" or "iu4".
Element elementNamed(llvm::StringRef name, const Config &config);

/// For an element of up to 8 bits: the value of each byte's low bits.
const float *valuesOf(Element element);
/// For an element of up to 32 bits. Higher bits are ignored.
float decode(U32 bits, Element element);

/// What a float becomes that is too large for its type.
enum class Overflow : uint8_t { ToSpecial, ClampsFinite, ClampsAll };
/// To a float of up to 32 bits, rounding to nearest even. Those of 4 and 6 bits
/// always clamp.
U32 encode(double value, Element element,
           Overflow overflow = Overflow::ToSpecial);
/// Adds the top bits of `random` below the last place that `element` has, and
/// truncates.
double roundStochastically(double value, Element element, U32 random);

/// The factor that a block's 8-bit exponent stands for.
inline double scaleOf(uint8_t exponent) {
  return exponent == 255 ? std::numeric_limits<double>::quiet_NaN()
                         : fromBits<double>(U64(exponent + 1023 - 127) << 52);
}

/// The step of `v_prng_b32`.
constexpr U32 nextRandom(U32 bits) { return bits << 1 ^ (bits >> 31) * 197; }

} // namespace kiln::emulator
