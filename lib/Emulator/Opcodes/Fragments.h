// Turns a matrix in registers into numbers and back. Element `item` of `lane`
// is number `item * laneCount + lane`, so the loops run along whole registers.
// A double holds any element exactly.
#pragma once

#include "Emulator/HostVectors.h"
#include "Emulator/Opcodes/Matrices.h"

namespace kiln::emulator {

namespace detail {

template <typename T, typename Function>
KILN_INLINE void unpackEach(const Wave &wave, const Fragment &fragment,
                            T *__restrict out, Function convert) {
  size_t lanes = wave.laneCount;
  __builtin_assume(lanes % 32 == 0 && lanes > 0);
  U32 kept = ~fragment.cleared, flipped = fragment.flipped;
  for (unsigned item = 0; item < fragment.items; ++item, out += lanes) {
    unsigned position = item * fragment.pitch + fragment.offset;
    const Row &row = wave.vectors[fragment.operand.index + position / 32];
    for (size_t lane = 0; lane < lanes; ++lane)
      out[lane] = convert(((row[lane] & kept) ^ flipped) >> position % 32);
  }
}

template <typename T>
void unpackWide(const Wave &wave, const Fragment &fragment, T *__restrict out) {
  const Row *rows = &wave.vectors[fragment.operand.index];
  for (unsigned item = 0; item < fragment.items; ++item, rows += 2)
    for (size_t lane = 0; lane < maxLanes; ++lane)
      *out++ = fromBits<double>(rows[0][lane] |
                                U64(rows[1][lane] ^ fragment.flipped) << 32);
}

template <typename T>
void unpackConstant(const Wave &wave, const Fragment &fragment, T *out) {
  U64 bits = fragment.operand.value;
  double value = fragment.element == Element::F64
                     ? fromBits<double>(bits ^ U64(fragment.flipped) << 32)
                 : fragment.element == Element::I32
                     ? double(I32(bits))
                     : decode((bits & ~fragment.cleared) ^ fragment.flipped,
                              fragment.element);
  std::fill_n(out, fragment.items * wave.laneCount, T(value));
}

template <typename T>
void unpackSixBits(const Wave &wave, const Fragment &fragment, T *out) {
  const float *values = valuesOf(fragment.element);
  for (unsigned item = 0; item < fragment.items; ++item)
    for (unsigned lane = 0; lane < maxLanes; ++lane)
      *out++ = values[wave.bitsAt(fragment.operand.index, lane, 6 * item, 6)];
}

} // namespace detail

/// `HasHalves` if the host converts halves in one instruction.
template <bool HasHalves, typename T>
KILN_INLINE void unpack(const Wave &wave, const Fragment &fragment, T *out) {
  if (fragment.operand.kind != Operand::Vector)
    return detail::unpackConstant(wave, fragment, out);
  auto each = [&](auto convert) __attribute__((always_inline)) {
    detail::unpackEach(wave, fragment, out, convert);
  };
  switch (fragment.element) {
  case Element::F64:
    return detail::unpackWide(wave, fragment, out);
  case Element::Fp6:
  case Element::Bf6:
    return detail::unpackSixBits(wave, fragment, out);
  case Element::F32:
    return each([](U32 bits) { return fromBits<float>(bits); });
  case Element::Xf32:
    return each([](U32 bits) { return fromBits<float>(bits & ~lowBits(13)); });
  case Element::I32:
    return each([](U32 bits) { return I32(bits); });
  case Element::Bf16:
    return each([](U32 bits) { return bfloatToFloat(bits); });
  case Element::F16:
    if constexpr (HasHalves)
      return each([](U32 bits) { return std::bit_cast<_Float16>(U16(bits)); });
    else
      return each([](U32 bits) { return halfToDouble(bits); });
  default:
    return each([values = valuesOf(fragment.element)](U32 bits) {
      return values[bits & 255];
    });
  }
}

template <typename T>
KILN_INLINE void pack(Wave &wave, const Fragment &fragment,
                      const T *__restrict in) {
  size_t lanes = wave.laneCount;
  __builtin_assume(lanes % 32 == 0 && lanes > 0);
  for (unsigned item = 0; item < fragment.items; ++item, in += lanes) {
    unsigned position = item * fragment.pitch + fragment.offset;
    Row *rows = &wave.vectors[fragment.operand.index + position / 32];
    auto each = [&](Row &row, auto convert) __attribute__((always_inline)) {
      for (size_t lane = 0; lane < lanes; ++lane)
        row[lane] = convert(in[lane]);
    };
    auto eachHalf = [&](auto convert) {
      U32 kept = ~(0xffffU << position % 32);
      for (size_t lane = 0; lane < lanes; ++lane)
        rows[0][lane] = (rows[0][lane] & kept) | U32(convert(in[lane]))
                                                     << position % 32;
    };
    switch (fragment.element) {
    case Element::F16:
      eachHalf([](double sum) { return doubleToHalf(sum); });
      break;
    case Element::Bf16:
      eachHalf([](double sum) { return floatToBfloat(float(sum)); });
      break;
    case Element::I32:
      // Next to this number, an integer's bits are the low ones of a double.
      each(rows[0], [](double sum) { return toBits(sum + 0x1.8p52); });
      break;
    case Element::F64:
      each(rows[0], [](double sum) { return toBits(sum); });
      each(rows[1], [](double sum) { return toBits(sum) >> 32; });
      break;
    default:
      each(rows[0], [](T sum) { return toBits(float(sum)); });
    }
  }
}

} // namespace kiln::emulator
