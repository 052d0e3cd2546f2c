// The types of operands, and the host types that stand for them.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>

namespace kiln::emulator {

using U16 = uint16_t;
using I16 = int16_t;
using U32 = uint32_t;
using I32 = int32_t;
using U64 = uint64_t;
using I64 = int64_t;

// These two have no branches, so that loops over lanes vectorise.
inline double halfToDouble(U16 bits) {
  U64 size = bits & 0x7fff;
  U64 normal =
      (size << 42) + (U64(size < 0x7c00 ? 1023 - 15 : 2047 - 31) << 52);
  auto denormal = std::bit_cast<U64>(double(I32(size)) * 0x1p-24);
  return std::bit_cast<double>(U64(bits >> 15) << 63 |
                               (size < 0x400 ? denormal : normal));
}

/// Rounds as the host is set to.
inline U16 doubleToHalf(double value) {
  auto bits = std::bit_cast<U64>(value);
  // The sum has a half's precision, so the host does the rounding.
  I32 exponent = std::clamp(I32(bits >> 52 & 2047), 1023 - 14, 1023 + 16);
  double large =
      std::copysign(std::bit_cast<double>(U64(exponent + 42) << 52), value);
  double rounded = (value + large) - large;
  // Overflow gives infinity or the largest number, as it does for a float.
  auto size = std::bit_cast<U32>(float(rounded * 0x1p112)) & 0x7fffffff;
  constexpr U32 smallest = (127 + 112 - 14) << 23;
  // Next to this number, a denormal's bits are the low ones of a float.
  auto denormal = std::bit_cast<U32>(std::bit_cast<float>(size) + 0x1p111F);
  U32 code = size < smallest ? denormal & 1023 : (size >> 13) - (224 << 10);
  return (bits >> 48 & 0x8000) | code;
}

inline float bfloatToFloat(U16 bits) {
  return std::bit_cast<float>(U32(bits) << 16);
}

/// Rounds to nearest even.
inline U16 floatToBfloat(float value) {
  auto bits = std::bit_cast<U32>(value);
  return std::isnan(value) ? bits >> 16 | 0x40
                           : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/// A half-precision number, which is rounded when it is stored. A double has
/// enough spare bits that rounding twice does no harm.
struct Half {
  Half(double value) : value(value) {}
  operator double() const { return value; }
  double value;
};

/// Two halves in one register.
struct HalfPair {
  double low() const { return halfToDouble(bits); }
  double high() const { return halfToDouble(bits >> 16); }
  U32 bits;
};

/// What an operation knows besides its sources.
struct Setting {
  /// From the opcode's table entry, or its modifiers.
  U32 parameter;
  bool ieee;
  /// FP16_OVFL.
  bool clampsOverflow;
};

/// A result with a carry, or another condition.
template <typename T>
struct WithFlag {
  T value;
  bool flag;
};

enum class Type : uint8_t {
  None,
  Setting,
  /// A lane's bit of a mask; for a scalar instruction, SCC.
  Bit,
  U16,
  I16,
  F16,
  U32,
  I32,
  F32,
  F16Pair,
  Bf16Pair,
  U64,
  I64,
  F64
};

constexpr unsigned bitsOf(Type type) {
  return type >= Type::U64 ? 64 : type >= Type::U32 ? 32 : 16;
}
constexpr bool isFloat(Type type) {
  return type == Type::F16 || type == Type::F32 || type == Type::F64;
}

template <typename T>
inline constexpr Type typeOf = Type::None;
template <>
inline constexpr Type typeOf<Setting> = Type::Setting;
template <>
inline constexpr Type typeOf<bool> = Type::Bit;
template <>
inline constexpr Type typeOf<U16> = Type::U16;
template <>
inline constexpr Type typeOf<I16> = Type::I16;
template <>
inline constexpr Type typeOf<Half> = Type::F16;
template <>
inline constexpr Type typeOf<U32> = Type::U32;
template <>
inline constexpr Type typeOf<I32> = Type::I32;
template <>
inline constexpr Type typeOf<float> = Type::F32;
template <>
inline constexpr Type typeOf<HalfPair> = Type::F16Pair;
template <>
inline constexpr Type typeOf<U64> = Type::U64;
template <>
inline constexpr Type typeOf<I64> = Type::I64;
template <>
inline constexpr Type typeOf<double> = Type::F64;
template <typename T>
inline constexpr Type typeOf<WithFlag<T>> = typeOf<T>;

template <typename T>
inline constexpr bool hasFlag = false;
template <>
inline constexpr bool hasFlag<bool> = true;
template <typename T>
inline constexpr bool hasFlag<WithFlag<T>> = true;

template <typename T>
T fromBits(U64 bits) {
  if constexpr (std::same_as<T, Half>)
    return halfToDouble(bits);
  else if constexpr (std::same_as<T, HalfPair>)
    return {U32(bits)};
  else if constexpr (std::same_as<T, float>)
    return std::bit_cast<float>(U32(bits));
  else if constexpr (std::same_as<T, double>)
    return std::bit_cast<double>(bits);
  else
    return T(bits);
}

/// Zero-extended.
template <typename T>
U64 toBits(T value) {
  if constexpr (std::same_as<T, Half>)
    return doubleToHalf(value);
  else if constexpr (std::same_as<T, float>)
    return std::bit_cast<U32>(value);
  else if constexpr (std::same_as<T, double>)
    return std::bit_cast<U64>(value);
  else
    return std::make_unsigned_t<T>(value);
}

constexpr U64 lowBits(unsigned count) {
  return count >= 64 ? ~U64(0) : (U64(1) << count) - 1;
}

/// `width` bits from bit `offset`, extended as `T` is.
template <std::integral T>
T bitField(T value, U32 offset, U32 width) {
  constexpr U32 bits = 8 * sizeof(T);
  if (width == 0)
    return 0;
  U32 unused = bits - std::min(width, bits);
  return T(std::make_unsigned_t<T>(value >> offset) << unused) >> unused;
}

/// The nearest value that `T` holds; 0 for NaN.
template <std::integral T, typename Wide>
T saturate(Wide value) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::floating_point<Wide>)
    if (std::isnan(value))
      return 0;
  return T(std::clamp<Wide>(value, Limits::min(), Limits::max()));
}

/// The bit searches give -1 where there is nothing to find.
template <std::unsigned_integral T>
I32 firstSetFromLow(T value) {
  return value ? std::countr_zero(value) : -1;
}
template <std::unsigned_integral T>
I32 firstSetFromHigh(T value) {
  return value ? std::countl_zero(value) : -1;
}
template <std::signed_integral T>
I32 firstUnlikeSign(T value) {
  return firstSetFromHigh(std::make_unsigned_t<T>(value < 0 ? ~value : value));
}

} // namespace kiln::emulator
