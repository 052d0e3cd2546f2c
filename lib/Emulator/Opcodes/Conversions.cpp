#include "Emulator/Opcodes/Floats.h"
#include "Emulator/Opcodes/VectorStep.h"

namespace kiln::emulator {

static U32 pack(U16 low, U16 high) { return low | U32(high) << 16; }

static U16 halfTowardZero(float value) {
  U16 bits = doubleToHalf(value);
  return bits - (std::abs(halfToDouble(bits)) > std::abs(value));
}

/// -1 to 1, or 0 to 1, as the whole range of a `T`.
template <typename T>
static T normalized(double value) {
  return saturate<T>(std::nearbyint(std::clamp(value, -1.0, 1.0) *
                                    std::numeric_limits<T>::max()));
}

static void addNumeric(const OperationTable &op) {
  op("v_cvt_f32_i32", [](I32 a) { return float(a); });
  op("v_cvt_f32_u32", [](U32 a) { return float(a); });
  op("v_cvt_f64_i32", [](I32 a) { return double(a); });
  op("v_cvt_f64_u32", [](U32 a) { return double(a); });
  op("v_cvt_f16_i16", [](I16 a) { return Half(a); });
  op("v_cvt_f16_u16", [](U16 a) { return Half(a); });
  op("v_cvt_i32_f32", [](float a) { return saturate<I32, double>(a); });
  op("v_cvt_u32_f32", [](float a) { return saturate<U32, double>(a); });
  op("v_cvt_i32_f64", [](double a) { return saturate<I32>(a); });
  op("v_cvt_u32_f64", [](double a) { return saturate<U32>(a); });
  op("v_cvt_i16_f16", [](Half a) { return saturate<I16, double>(a); });
  op("v_cvt_u16_f16", [](Half a) { return saturate<U16, double>(a); });
  op("v_cvt_f32_f64", [](double a) { return float(a); });
  op("v_cvt_f64_f32", [](float a) { return double(a); });
  op("v_cvt_f16_f32", [](float a) { return Half(a); });
  op("v_cvt_f32_f16", [](Half a) { return float(a); });
  op("v_cvt_i32_i16", [](I16 a) { return I32(a); });
  op("v_cvt_u32_u16", [](U16 a) { return U32(a); });
  op("v_cvt_flr_i32_f32 v_cvt_floor_i32_f32",
     [](float a) { return saturate<I32, double>(std::floor(a)); });
  op("v_cvt_rpi_i32_f32 v_cvt_nearest_i32_f32",
     [](float a) { return saturate<I32>(std::floor(a + 0.5)); });
  op("v_cvt_off_f32_i4", [](I32 a) { return float(bitField(a, 0, 4)) / 16; });
  op("v_cvt_f32_ubyte0", [](U32 a) { return float(a & 0xff); });
  op("v_cvt_f32_ubyte1", [](U32 a) { return float(a >> 8 & 0xff); });
  op("v_cvt_f32_ubyte2", [](U32 a) { return float(a >> 16 & 0xff); });
  op("v_cvt_f32_ubyte3", [](U32 a) { return float(a >> 24); });
  op("v_cvt_norm_i16_f16", [](Half a) { return normalized<I16>(a); });
  op("v_cvt_norm_u16_f16", [](Half a) { return normalized<U16>(a); });
}

template <typename T, typename From>
static void addNormalizing(const OperationTable &op) {
  op("v_cvt_pknorm_% v_cvt_pk_norm_%",
     [](From a, From b) { return pack(normalized<T>(a), normalized<T>(b)); });
}

static U32 insertByte(float value, U32 index, U32 bytes) {
  U32 shift = index % 4 * 8;
  return (bytes & ~(255U << shift)) |
         U32(saturate<uint8_t>(std::nearbyint(value))) << shift;
}

template <typename T>
static U16 shiftAndPack(I32 a, I32 b, U32 shift) {
  return uint8_t(saturate<T>(a >> (shift & 31))) |
         uint8_t(saturate<T>(b >> (shift & 31))) << 8;
}

static void addBytes(const OperationTable &op) {
  auto insert = [](float a, U32 b, U32 c) { return insertByte(a, b, c); };
  op("v_cvt_pk_u8_f32", insert);
  op("v_cvt_pkaccum_u8_f32", insert, Accumulates);
  op(
      "v_ashr_pk_i8_i32",
      [](I32 a, I32 b, U32 c) { return shiftAndPack<int8_t>(a, b, c); },
      KeepsHighHalf);
  op(
      "v_ashr_pk_u8_i32",
      [](I32 a, I32 b, U32 c) { return shiftAndPack<uint8_t>(a, b, c); },
      KeepsHighHalf);
}

static void addPacking(const OperationTable &op) {
  // Sources that are halves as far as modifiers go, but keep their bits.
  VectorOperation packHalves =
      lanewise([](U16 a, U16 b) { return pack(a, b); });
  packHalves.sources = {Type::F16, Type::F16};
  op("v_pack_b32_f16", packHalves);
  op(
      "v_cvt_pkrtz_f16_f32 v_cvt_pk_rtz_f16_f32",
      [](float a, float b) {
        return pack(halfTowardZero(a), halfTowardZero(b));
      },
      MakesHalves);
  op(
      "v_cvt_pk_f16_f32",
      [](float a, float b, Setting setting) {
        auto half = [&](float value) {
          bool clamps = setting.clampsOverflow && std::isfinite(value);
          return doubleToHalf(clamps ? std::clamp(value, -65504.0F, 65504.0F)
                                     : value);
        };
        return pack(half(a), half(b));
      },
      RoundsToNearest | MakesHalves);
  op("v_cvt_pk_bf16_f32",
     [](float a, float b) { return pack(floatToBfloat(a), floatToBfloat(b)); });
  op("v_cvt_f32_bf16", [](U16 a) { return bfloatToFloat(a); }, MovesFloats);
  op("v_cvt_pk_u16_u32",
     [](U32 a, U32 b) { return pack(saturate<U16>(a), saturate<U16>(b)); });
  op("v_cvt_pk_i16_i32",
     [](I32 a, I32 b) { return pack(saturate<I16>(a), saturate<I16>(b)); });
  op("v_cvt_pk_u16_f32",
     [](float a, float b) { return pack(saturate<U16>(a), saturate<U16>(b)); });
  op("v_cvt_pk_i16_f32",
     [](float a, float b) { return pack(saturate<I16>(a), saturate<I16>(b)); });
  op("v_sat_pk_u8_i16", [](I32 a) {
    return U16(saturate<uint8_t>(bitField(a, 0, 16)) |
               saturate<uint8_t>(a >> 16) << 8);
  });
}

void addConversions(Opcodes &opcodes) {
  addNumeric(OperationTable(opcodes));
  addPacking(OperationTable(opcodes));
  addBytes(OperationTable(opcodes));
  addNormalizing<I16, float>(OperationTable(opcodes, "i16_f32"));
  addNormalizing<U16, float>(OperationTable(opcodes, "u16_f32"));
  addNormalizing<I16, Half>(OperationTable(opcodes, "i16_f16"));
  addNormalizing<U16, Half>(OperationTable(opcodes, "u16_f16"));
}

} // namespace kiln::emulator
