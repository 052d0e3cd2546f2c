#include "Emulator/Opcodes/Floats.h"
#include "Emulator/Opcodes/VectorOperation.h"

#include "llvm/ADT/APInt.h"

#include <numbers>

namespace kiln::emulator {

template <bool IsMax, std::floating_point T>
static T extreme(T a, T b, bool ieee) {
  if (ieee && (isSignaling(a) || isSignaling(b)))
    return quieted(isSignaling(a) ? a : b);
  if (std::isnan(a) || std::isnan(b))
    return !std::isnan(a) ? a : ieee || !std::isnan(b) ? b : quieted(a);
  bool aIsLess = a == b ? std::signbit(a) : a < b;
  return aIsLess == IsMax ? b : a;
}

template <typename T>
static T minimum(T a, T b, Setting setting) {
  return extreme<false, Computed<T>>(a, b, setting.ieee);
}
template <typename T>
static T maximum(T a, T b, Setting setting) {
  return extreme<true, Computed<T>>(a, b, setting.ieee);
}

template <typename T>
static T median(T a, T b, T c, Setting s) {
  if (std::isnan(a + 0.0) || std::isnan(b + 0.0) || std::isnan(c + 0.0))
    return minimum(minimum(a, b, s), c, s);
  T largest = maximum(maximum(a, b, s), c, s);
  return largest == a   ? maximum(b, c, s)
         : largest == b ? maximum(a, c, s)
                        : maximum(a, b, s);
}

/// IEEE 754's minimum and maximum, in which a NaN wins.
template <bool IsMax, typename T>
static T strictly(T first, T second) {
  Computed<T> a = first, b = second;
  if (isSignaling(b) && !isSignaling(a))
    return quieted(b);
  return std::isnan(a)   ? quieted(a)
         : std::isnan(b) ? b
                         : extreme<IsMax>(a, b, false);
}

/// gfx12 has no IEEE mode, and puts "num" into these names.
template <typename T>
static void addOrdering(const OperationTable &op) {
  op("v_min_% v_min_num_%",
     [](T a, T b, Setting s) { return minimum(a, b, s); });
  op("v_max_% v_max_num_%",
     [](T a, T b, Setting s) { return maximum(a, b, s); });
  if constexpr (!std::same_as<T, double>) {
    op(
        "v_min3_% v_min3_num_%",
        [](T a, T b, T c, Setting s) {
          return minimum(minimum(a, b, s), c, s);
        },
        KeepsHighHalf);
    op(
        "v_max3_% v_max3_num_%",
        [](T a, T b, T c, Setting s) {
          return maximum(maximum(a, b, s), c, s);
        },
        KeepsHighHalf);
    op(
        "v_med3_% v_med3_num_%",
        [](T a, T b, T c, Setting s) { return median(a, b, c, s); },
        KeepsHighHalf);
    op("v_minmax_% v_minmax_num_%", [](T a, T b, T c, Setting s) {
      return maximum(minimum(a, b, s), c, s);
    });
    op("v_maxmin_% v_maxmin_num_%", [](T a, T b, T c, Setting s) {
      return minimum(maximum(a, b, s), c, s);
    });
  }
}

template <typename T>
static void addStrictOrdering(const OperationTable &op) {
  static constexpr auto least = strictly<false, T>, most = strictly<true, T>;
  op("v_minimum_%", [](T a, T b) { return least(a, b); });
  op("v_maximum_%", [](T a, T b) { return most(a, b); });
  if constexpr (!std::same_as<T, double>) {
    op("v_minimum3_%", [](T a, T b, T c) { return least(least(a, b), c); });
    op("v_maximum3_%", [](T a, T b, T c) { return most(most(a, b), c); });
    op("v_minimummaximum_%",
       [](T a, T b, T c) { return most(least(a, b), c); });
    op("v_maximumminimum_%",
       [](T a, T b, T c) { return least(most(a, b), c); });
  }
}

template <typename T>
static T fraction(Computed<T> value) {
  using C = Computed<T>;
  constexpr C belowOne =
      1 -
      (std::same_as<T, Half> ? 0x1p-11 : std::numeric_limits<C>::epsilon() / 2);
  C part = value - std::floor(value);
  return part > belowOne ? belowOne : part;
}

template <std::floating_point T>
static T roundToEven(T value) {
  return std::copysign(value - std::remainder(value, T(1)), value);
}

template <typename T>
static T fixDivision(Computed<T> quotient, Computed<T> divisor,
                     Computed<T> dividend) {
  using C = Computed<T>;
  using Limits = std::numeric_limits<C>;
  if (std::isnan(dividend) || std::isnan(divisor))
    return quieted(std::isnan(dividend) ? dividend : divisor);
  if (divisor == 0 || dividend == 0 || std::isinf(divisor) ||
      std::isinf(dividend))
    return dividend / divisor;
  C sign = std::signbit(divisor) == std::signbit(dividend) ? 1 : -1;
  if (exponentField(dividend) - exponentField(divisor) <
      Limits::min_exponent - Limits::digits - 1)
    return sign * 0;
  // The iteration overflowed.
  if (std::isnan(quotient))
    return sign * Limits::infinity();
  return std::copysign(quotient, sign);
}

template <typename T>
static void addArithmetic(const OperationTable &op) {
  using C = Computed<T>;
  using Exponent = std::conditional_t<std::same_as<T, Half>, I16, I32>;
  constexpr bool isHalf = std::same_as<T, Half>;
  op("v_add_%", [](T a, T b) -> T { return a + b; });
  op("v_sub_%", [](T a, T b) -> T { return a - b; });
  op("v_subrev_%", [](T a, T b) -> T { return b - a; });
  op("v_mul_%", [](T a, T b) -> T { return a * b; });
  auto fma = [](T a, T b, T c) -> T { return std::fma(C(a), C(b), C(c)); };
  op("v_fma_% v_fmaak_% v_fmamk_%", fma, KeepsHighHalf);
  op("v_fmac_%", fma, Accumulates | KeepsHighHalf);
  op("v_trunc_%", [](T a) -> T { return std::trunc(C(a)); });
  op("v_ceil_%", [](T a) -> T { return std::ceil(C(a)); });
  op("v_floor_%", [](T a) -> T { return std::floor(C(a)); });
  op("v_rndne_%",
     [](T a) -> T { return std::isinf(C(a)) ? C(a) : roundToEven(C(a)); });
  op("v_fract_%", [](T a) { return fraction<T>(a); });
  op("v_ldexp_%", [](T a, Exponent b) -> T {
    // A half's result must stay within a double's range.
    return std::ldexp(C(a), isHalf ? std::clamp<int>(b, -64, 64) : b);
  });
  op("v_frexp_mant_%", [](T a) -> T {
    int exponent = 0;
    return std::frexp(C(a), &exponent);
  });
  op(isHalf ? "v_frexp_exp_i16_%" : "v_frexp_exp_i32_%", [](T a) {
    int exponent = 0;
    std::frexp(C(a), &exponent);
    return Exponent(std::isfinite(C(a)) ? exponent : 0);
  });
  auto fixup = [](T a, T b, T c) { return fixDivision<T>(a, b, c); };
  op("v_div_fixup_%", fixup, KeepsHighHalf);
  if constexpr (isHalf) {
    op("v_fma_legacy_f16", fma);
    op("v_div_fixup_legacy_f16", fixup);
  }
}

/// The sine of `turns` plus `quarters` / 4 full circles, exact on the axes.
static double sineOfTurns(double turns, int quarters) {
  double within = std::remainder(turns, 1);
  if (std::isnan(within) || (turns == 0 && quarters == 0))
    return within;
  double nearest = std::round(within * 4);
  double angle = 2 * std::numbers::pi * (within - nearest / 4);
  int quadrant = (int(nearest) + quarters) & 3;
  double value = quadrant & 1 ? std::cos(angle) : std::sin(angle);
  return quadrant & 2 ? 0 - value : value;
}

/// The hardware's approximations, which here are as good as the host's.
template <typename T>
static void addApproximations(const OperationTable &op) {
  unsigned traits = std::same_as<T, float> ? FlushesDenormals : NoTraits;
  op("v_rcp_% v_rcp_iflag_%", [](T a) -> T { return 1 / a; }, traits);
  op("v_sqrt_%", [](T a) -> T { return std::sqrt(Computed<T>(a)); }, traits);
  op("v_rsq_%", [](T a) -> T { return 1 / std::sqrt(double(a)); }, traits);
  if constexpr (!std::same_as<T, double>) {
    op("v_exp_%", [](T a) -> T { return std::exp2(double(a)); }, traits);
    op("v_log_%", [](T a) -> T { return std::log2(double(a)); }, traits);
    op("v_sin_%", [](T a) -> T { return sineOfTurns(a, 0); });
    op("v_cos_%", [](T a) -> T { return sineOfTurns(a, 1); });
  }
}

/// By how many binary places a division's operands are scaled.
template <typename T>
constexpr int divisionScale = sizeof(T) == 4 ? 64 : 128;

/// Scales `value`, which is the divisor or the dividend, so that no step of
/// the division meets a denormal. The flag says that the quotient is scaled.
template <typename T>
static WithFlag<T> scaleForDivision(T value, T divisor, T dividend) {
  constexpr bool isFloat = sizeof(T) == 4;
  constexpr T smallest = smallestNormal<T>;
  auto scaled = [&](int sign) {
    return std::ldexp(value, sign * divisionScale<T>);
  };
  if (dividend == 0 || divisor == 0)
    return {std::numeric_limits<T>::quiet_NaN(), false};
  if (exponentField(dividend) - exponentField(divisor) >= (isFloat ? 96 : 768))
    return {value == divisor ? scaled(1) : value, true};
  if (std::abs(divisor) < smallest)
    return {scaled(1), false};
  bool tinyQuotient = std::abs(dividend / divisor) < smallest;
  if (std::abs(divisor) > 1 / smallest)
    return {!tinyQuotient || value == divisor ? scaled(-1) : value,
            tinyQuotient};
  if (tinyQuotient)
    return {value == dividend ? scaled(1) : value, true};
  return {exponentField(dividend) <= (isFloat ? 23 : 53) ? scaled(1) : value,
          false};
}

/// The last step of a division: a * b + c, scaled back and rounded once.
template <typename T>
static T finishDivision(T a, T b, T c, bool isScaled) {
  if (!isScaled)
    return std::fma(a, b, c);
  if (std::abs(c) >= 2)
    return std::ldexp(std::fma(a, b, c), divisionScale<T>);
  // The result is a denormal. Next to the smallest normal number, a sum has
  // the same precision.
  T floor = std::copysign(std::ldexp(smallestNormal<T>, divisionScale<T>), c);
  if (!(std::abs(c) < std::abs(floor)))
    return std::ldexp(std::fma(a, b, c), -divisionScale<T>);
  T coarse = c + floor;
  T rest = std::fma(a, b, c - (coarse - floor));
  // Where `rest` is a tie only because it was rounded, a * b breaks it.
  T lost = std::fma(a, b, (c - (coarse - floor)) - rest);
  if (lost != 0 && !(toBits(rest) & 1))
    rest = std::nextafter(
        rest, std::copysign(std::numeric_limits<T>::infinity(), lost));
  return std::ldexp((coarse + rest) - floor, -divisionScale<T>);
}

template <typename T>
static void addDivision(const OperationTable &op) {
  op("v_div_scale_%", [](T a, T b, T c) { return scaleForDivision(a, b, c); });
  op(
      "v_div_fmas_%",
      [](T a, T b, T c, bool vcc) { return finishDivision(a, b, c, vcc); },
      KeepsInputDenormals);
}

/// 53 bits of 2 / pi, for reducing the argument `value` of a sine.
static double segmentOfTwoOverPi(double value, U32 segment) {
  static const llvm::APInt fractionBits =
      llvm::APInt(
          1216,
          "a2f9836e4e441529fc2757d1f534ddc0db6295993c439041fe5163abdebbc561"
          "b7246e3a424dd2e006492eea09d1921cfe1deb1cb129a73ee88235f52ebb4484"
          "e99c7026b45f7e413991d639835339f49c845f8bbdf9283b1ff897ffde05980f"
          "ef2f118b5a0a6d1f6d367ecf27cb09b74f463f669e5fea2d7527bac7ebe5f17b"
          "3d0739f78a5292ea6bfb5fb11f8d5d0856033046fc7b6bab",
          16)
          .extractBits(1201, 15);
  int exponent = exponentField(value);
  int shift = int(segment & 31) * 53 + std::max(0, exponent - 1077);
  if (shift >= 1201)
    return 0;
  U64 bits = fractionBits.shl(shift).extractBitsAsZExtValue(53, 1201 - 53);
  return std::ldexp(double(bits), -53 - shift + (exponent >= 1968 ? 128 : 0));
}

static void addLegacy(const OperationTable &op) {
  auto mad = [](float a, float b, float c) {
    return unfusedMultiplyAdd(a, b, c);
  };
  op("v_mad_f32 v_madak_f32 v_madmk_f32", mad, FlushesDenormals);
  op("v_mac_f32", mad, FlushesDenormals | Accumulates);
  auto halfMad = [](Half a, Half b, Half c) -> Half {
    double product = halfToDouble(doubleToHalf(a * b));
    return (std::abs(product) < smallestNormal<Half> ? 0 * product : product) +
           c;
  };
  op("v_mad_f16 v_madak_f16 v_madmk_f16", halfMad,
     FlushesDenormals | KeepsHighHalf);
  op("v_mac_f16", halfMad, FlushesDenormals | KeepsHighHalf | Accumulates);
  op("v_mad_legacy_f16", halfMad, FlushesDenormals);

  // In Direct3D 9, zero times anything is zero.
  op("v_mul_legacy_f32 v_mul_dx9_zero_f32",
     [](float a, float b) { return a == 0 || b == 0 ? 0 : a * b; });
  auto fma = [](float a, float b, float c) {
    return a == 0 || b == 0 ? c : std::fma(a, b, c);
  };
  op("v_fma_legacy_f32 v_fma_dx9_zero_f32", fma);
  op("v_fmac_legacy_f32 v_fmac_dx9_zero_f32", fma, Accumulates);
  auto zeroMad = [](float a, float b, float c) {
    return a == 0 || b == 0 ? 0 + c : unfusedMultiplyAdd(a, b, c);
  };
  op("v_mad_legacy_f32", zeroMad, FlushesDenormals);
  op("v_mac_legacy_f32", zeroMad, FlushesDenormals | Accumulates);
}

template <typename T>
static void addType(const OperationTable &op) {
  addOrdering<T>(op);
  addStrictOrdering<T>(op);
  addArithmetic<T>(op);
  addApproximations<T>(op);
  if constexpr (!std::same_as<T, Half>)
    addDivision<T>(op);
}

void addVectorFloats(Opcodes &opcodes) {
  addType<Half>(OperationTable(opcodes, "f16"));
  addType<float>(OperationTable(opcodes, "f32"));
  addType<double>(OperationTable(opcodes, "f64"));
  OperationTable op(opcodes);
  addLegacy(op);
  op("v_trig_preop_f64",
     [](double a, U32 b) { return segmentOfTwoOverPi(a, b); });
}

} // namespace kiln::emulator
