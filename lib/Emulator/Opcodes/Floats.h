// What the tables of floating-point operations share.
#pragma once

#include "Emulator/Numbers.h"

namespace kiln::emulator {

/// The type that arithmetic on a `T` is done in.
template <typename T>
using Computed = std::conditional_t<std::same_as<T, float>, float, double>;

template <typename T>
inline constexpr Computed<T> smallestNormal = std::numeric_limits<T>::min();
template <>
inline constexpr double smallestNormal<Half> = 0x1p-14;

template <std::floating_point T>
inline constexpr U64 quietBit = U64(1) << (std::numeric_limits<T>::digits - 2);

template <std::floating_point T>
bool isSignaling(T value) {
  return std::isnan(value) && !(toBits(value) & quietBit<T>);
}

template <std::floating_point T>
T quieted(T nan) {
  return fromBits<T>(toBits(nan) | quietBit<T>);
}

/// As it is stored, with its bias.
template <std::floating_point T>
int exponentField(T value) {
  return int(toBits(std::abs(value)) >> (std::numeric_limits<T>::digits - 1));
}

inline float flushed(float value) {
  return std::abs(value) < smallestNormal<float> ? std::copysign(0.0F, value)
                                                 : value;
}

/// `v_mad_f32`: two roundings, and no denormals.
inline float unfusedMultiplyAdd(float a, float b, float c) {
  return flushed(flushed(flushed(a) * flushed(b)) + flushed(c));
}

} // namespace kiln::emulator
