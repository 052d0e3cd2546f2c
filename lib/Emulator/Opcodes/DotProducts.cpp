#include "Emulator/Elements.h"
#include "Emulator/Opcodes/VectorOperation.h"

#include "Support/Diagnostic.h"

namespace kiln::emulator {

/// Bits 0 and 1 of the parameter say whether `a` and `b` are signed.
template <typename Sum, unsigned Width>
static VectorOperation integerDot() {
  return exact<Sum, U32, U32, Sum, Setting>(
      [](U32 a, U32 b, I64 sum, Setting setting) {
        auto element = [](U32 bits, U32 offset, bool isSigned) {
          return isSigned ? I64(bitField(I32(bits), offset, Width))
                          : I64(bitField(bits, offset, Width));
        };
        for (U32 offset = 0; offset < 32; offset += Width)
          sum += element(a, offset, setting.parameter & 1) *
                 element(b, offset, setting.parameter & 2);
        return sum;
      });
}

template <unsigned Width>
static void addIntegerDots(Opcodes &opcodes) {
  std::string count = std::to_string(32 / Width);
  std::string width = std::to_string(Width);
  VectorOperation toSigned = integerDot<I32, Width>();
  opcodes.addOperation("v_dot" + count + "_u32_u" + width,
                       integerDot<U32, Width>());
  opcodes.addOperation("v_dot" + count + "_i32_i" + width,
                       toSigned.with(NoTraits, 3));
  opcodes.addOperation("v_dot" + count + "c_i32_i" + width,
                       toSigned.with(Accumulates, 3));
  opcodes.addOperation("v_dot" + count + "_i32_iu" + width,
                       toSigned.with(ChoosesSigns));
}

static double halfDot(HalfPair a, HalfPair b) {
  return a.low() * b.low() + a.high() * b.high();
}

static double bfloatDot(U32 a, U32 b) {
  auto product = [](U16 x, U16 y) {
    return double(bfloatToFloat(x)) * bfloatToFloat(y);
  };
  return product(a, b) + product(a >> 16, b >> 16);
}

static void addBfloatDot(Opcodes &opcodes, const char *names,
                         VectorOperation operation) {
  operation.sources[0] = operation.sources[1] = Type::Bf16Pair;
  opcodes.addOperation(names, operation);
}

/// The parameter holds the types of `a` and `b`, in a byte each.
static void addFloat8Dots(Opcodes &opcodes) {
  VectorOperation dot = lanewise([](U32 a, U32 b, float c, Setting setting) {
    double sum = c;
    for (unsigned offset = 0; offset < 32; offset += 8)
      sum += double(decode(a >> offset, Element(setting.parameter & 255))) *
             decode(b >> offset, Element(setting.parameter >> 8));
    return float(sum);
  });
  for (Element a : {Element::Fp8, Element::Bf8})
    for (Element b : {Element::Fp8, Element::Bf8})
      opcodes.addOperation(
          text("v_dot4_f32_{0}_{1}", a == Element::Fp8 ? "fp8" : "bf8",
               b == Element::Fp8 ? "fp8" : "bf8"),
          dot.with(NegatesHalves | RoundsToNearest, U32(a) | U32(b) << 8));
}

void addDotProducts(Opcodes &opcodes) {
  addIntegerDots<4>(opcodes);
  addIntegerDots<8>(opcodes);
  addIntegerDots<16>(opcodes);
  addFloat8Dots(opcodes);

  OperationTable op(opcodes);
  auto toFloat = [](HalfPair a, HalfPair b, float c) {
    return float(halfDot(a, b) + c);
  };
  op("v_dot2_f32_f16", toFloat, NegatesHalves);
  op("v_dot2c_f32_f16 v_dot2acc_f32_f16", toFloat, Accumulates);
  op("v_dot2_f16_f16",
     [](HalfPair a, HalfPair b, Half c) { return Half(halfDot(a, b) + c); });

  VectorOperation fromBfloats = lanewise(
      [](U32 a, U32 b, float c) { return float(bfloatDot(a, b) + c); });
  addBfloatDot(opcodes, "v_dot2_f32_bf16", fromBfloats.with(NegatesHalves));
  addBfloatDot(opcodes, "v_dot2c_f32_bf16 v_dot2acc_f32_bf16",
               fromBfloats.with(Accumulates));
  addBfloatDot(opcodes, "v_dot2_bf16_bf16", lanewise([](U32 a, U32 b, U16 c) {
                 return floatToBfloat(
                     float(bfloatDot(a, b) + bfloatToFloat(c)));
               }));
}

} // namespace kiln::emulator
