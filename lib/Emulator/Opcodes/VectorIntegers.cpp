#include "Emulator/Opcodes/VectorOperation.h"

#include "llvm/Support/MathExtras.h"

namespace kiln::emulator {

static U32 unsigned24(U32 value) { return value & 0xffffff; }
static I64 signed24(I32 value) { return bitField(value, 0, 24); }
static U32 byteOf(U64 value, U32 index) { return value >> 8 * index & 0xff; }
static U32 distance(U32 a, U32 b) { return a > b ? a - b : b - a; }

template <typename T>
static void addOrdering(const OperationTable &op) {
  op("v_min_%", [](T a, T b) { return std::min(a, b); });
  op("v_max_%", [](T a, T b) { return std::max(a, b); });
  op(
      "v_min3_%", [](T a, T b, T c) { return std::min(std::min(a, b), c); },
      KeepsHighHalf);
  op(
      "v_max3_%", [](T a, T b, T c) { return std::max(std::max(a, b), c); },
      KeepsHighHalf);
  op(
      "v_med3_%",
      [](T a, T b, T c) {
        return std::clamp(c, std::min(a, b), std::max(a, b));
      },
      KeepsHighHalf);
  if constexpr (sizeof(T) == 4) {
    op("v_minmax_%", [](T a, T b, T c) { return std::max(std::min(a, b), c); });
    op("v_maxmin_%", [](T a, T b, T c) { return std::min(std::max(a, b), c); });
  }
}

template <typename T>
static void addSums(const OperationTable &op) {
  // gfx9 has the signed ones only as VOP3.
  unsigned traits = std::is_signed_v<T> ? KeepsHighHalf : NoTraits;
  op("v_add_% v_add_nc_%", exact<T, T, T>([](I64 a, I64 b) { return a + b; }),
     traits);
  op("v_sub_% v_sub_nc_%", exact<T, T, T>([](I64 a, I64 b) { return a - b; }),
     traits);
  if constexpr (std::is_unsigned_v<T>)
    op("v_subrev_% v_subrev_nc_%",
       exact<T, T, T>([](I64 a, I64 b) { return b - a; }));
  if constexpr (sizeof(T) == 2) {
    using Wide = std::conditional_t<std::is_signed_v<T>, I32, U32>;
    auto multiplyAdd = [](I64 a, I64 b, I64 c) { return a * b + c; };
    op("v_mad_%", exact<T, T, T, T>(multiplyAdd), KeepsHighHalf);
    op("v_mad_legacy_%", exact<T, T, T, T>(multiplyAdd));
    op(std::is_signed_v<T> ? "v_mad_i32_i16" : "v_mad_u32_u16",
       exact<Wide, T, T, Wide>(multiplyAdd));
  }
}

template <typename... Parameters, typename Function>
static VectorOperation carrying(Function) {
  VectorOperation operation = lanewise([](Parameters... values) {
    I64 sum = Function()(values...);
    return WithFlag{U32(sum), sum >> 32 != 0};
  });
  operation.saturating = lanewise([](Parameters... values) {
                           I64 sum = Function()(values...);
                           return WithFlag{saturate<U32>(sum), sum >> 32 != 0};
                         }).kernel;
  return operation;
}

static void addCarries(const OperationTable &op) {
  op("v_add_co_u32", carrying<U32, U32>([](I64 a, I64 b) { return a + b; }));
  op("v_sub_co_u32", carrying<U32, U32>([](I64 a, I64 b) { return a - b; }));
  op("v_subrev_co_u32", carrying<U32, U32>([](I64 a, I64 b) { return b - a; }));
  op("v_addc_co_u32 v_add_co_ci_u32",
     carrying<U32, U32, bool>([](I64 a, I64 b, I64 c) { return a + b + c; }));
  op("v_subb_co_u32 v_sub_co_ci_u32",
     carrying<U32, U32, bool>([](I64 a, I64 b, I64 c) { return a - b - c; }));
  op("v_subbrev_co_u32 v_subrev_co_ci_u32",
     carrying<U32, U32, bool>([](I64 a, I64 b, I64 c) { return b - a - c; }));
  op("v_mad_u64_u32 v_mad_co_u64_u32", [](U32 a, U32 b, U64 c) {
    U64 sum = U64(a) * b + c;
    return WithFlag{sum, sum < c};
  });
  // The flag is bit 64 of the exact result.
  op("v_mad_i64_i32 v_mad_co_i64_i32", [](I32 a, I32 b, I64 c) {
    __int128 sum = __int128(I64(a) * b) + c;
    return WithFlag{I64(sum), sum < 0};
  });
}

static void addProducts(const OperationTable &op) {
  op("v_mul_lo_u16", [](U16 a, U16 b) { return U16(U32(a) * b); });
  op("v_mul_lo_u32", [](U32 a, U32 b) { return a * b; });
  op("v_mul_hi_u32", [](U32 a, U32 b) { return U32(U64(a) * b >> 32); });
  op("v_mul_hi_i32", [](I32 a, I32 b) { return I32(I64(a) * b >> 32); });
  op("v_mul_u32_u24", exact<U32, U32, U32>([](U32 a, U32 b) {
       return U64(unsigned24(a)) * unsigned24(b);
     }));
  op("v_mul_i32_i24", exact<I32, I32, I32>([](I32 a, I32 b) {
       return signed24(a) * signed24(b);
     }));
  op("v_mul_hi_u32_u24", [](U32 a, U32 b) {
    return U32(U64(unsigned24(a)) * unsigned24(b) >> 32);
  });
  op("v_mul_hi_i32_i24",
     [](I32 a, I32 b) { return I32(signed24(a) * signed24(b) >> 32); });
  op("v_mad_u32_u24", exact<U32, U32, U32, U32>([](U32 a, U32 b, U32 c) {
       return U64(unsigned24(a)) * unsigned24(b) + c;
     }));
  op("v_mad_i32_i24", exact<I32, I32, I32, I32>([](I32 a, I32 b, I32 c) {
       return signed24(a) * signed24(b) + c;
     }));
}

template <typename T>
static void addShifts(const OperationTable &op) {
  using Signed = std::make_signed_t<T>;
  using Amount = std::conditional_t<sizeof(T) == 2, U16, U32>;
  constexpr U32 last = 8 * sizeof(T) - 1;
  op("v_lshlrev_b%", [](Amount a, T b) { return T(b << (a & last)); });
  op("v_lshrrev_b%", [](Amount a, T b) { return T(b >> (a & last)); });
  op("v_ashrrev_i%",
     [](Amount a, Signed b) { return Signed(b >> (a & last)); });
  op("v_mov_b%", [](T a) { return a; }, MovesFloats);
}

template <typename T>
static void addLogic(const OperationTable &op) {
  op("v_not_b%", [](T a) { return T(~a); });
  op("v_and_b%", [](T a, T b) { return T(a & b); });
  op("v_or_b%", [](T a, T b) { return T(a | b); });
  op("v_xor_b%", [](T a, T b) { return T(a ^ b); });
  op(
      "v_cndmask_b%", [](T a, T b, bool second) { return second ? b : a; },
      MovesFloats);
}

static U32 permuteBytes(U32 high, U32 low, U32 selectors) {
  U64 bytes = U64(high) << 32 | low;
  U32 result = 0;
  for (unsigned index = 0; index < 4; ++index) {
    U32 selector = byteOf(selectors, index);
    U32 byte = selector == 12 ? 0 : 0xff;
    if (selector < 8)
      byte = byteOf(bytes, selector);
    else if (selector < 12)
      byte *= byteOf(bytes, 2 * (selector - 8) + 1) >> 7;
    result |= byte << 8 * index;
  }
  return result;
}

static void addBitFields(const OperationTable &op) {
  op("v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32",
     [](U32 a) { return a; });
  op("v_xnor_b32", [](U32 a, U32 b) { return ~(a ^ b); });
  op("v_or3_b32", [](U32 a, U32 b, U32 c) { return a | b | c; });
  op("v_xor3_b32", [](U32 a, U32 b, U32 c) { return a ^ b ^ c; });
  op("v_and_or_b32", [](U32 a, U32 b, U32 c) { return (a & b) | c; });
  op("v_add3_u32", [](U32 a, U32 b, U32 c) { return a + b + c; });
  op("v_xad_u32", [](U32 a, U32 b, U32 c) { return (a ^ b) + c; });
  op("v_lshl_or_b32", [](U32 a, U32 b, U32 c) { return a << (b & 31) | c; });
  op("v_lshl_add_u32", [](U32 a, U32 b, U32 c) { return (a << (b & 31)) + c; });
  op("v_add_lshl_u32", [](U32 a, U32 b, U32 c) { return (a + b) << (c & 31); });
  op("v_lshl_add_u64", [](U64 a, U32 b, U64 c) { return (a << (b & 7)) + c; });
  op("v_bfe_u32",
     [](U32 a, U32 b, U32 c) { return bitField(a, b & 31, c & 31); });
  op("v_bfe_i32",
     [](I32 a, U32 b, U32 c) { return bitField(a, b & 31, c & 31); });
  op("v_bfi_b32", [](U32 a, U32 b, U32 c) { return (a & b) | (~a & c); });
  op("v_bfm_b32",
     [](U32 a, U32 b) { return U32(lowBits(a & 31) << (b & 31)); });
  op("v_alignbit_b32",
     [](U32 a, U32 b, U16 c) { return U32((U64(a) << 32 | b) >> (c & 31)); });
  op("v_alignbyte_b32", [](U32 a, U32 b, U16 c) {
    return U32((U64(a) << 32 | b) >> (c & 3) * 8);
  });
  op("v_perm_b32", [](U32 a, U32 b, U32 c) { return permuteBytes(a, b, c); });
  op("v_bfrev_b32", [](U32 a) { return llvm::reverseBits(a); });
  op("v_bcnt_u32_b32", [](U32 a, U32 b) { return std::popcount(a) + b; });
  op("v_ffbl_b32 v_ctz_i32_b32", [](U32 a) { return firstSetFromLow(a); });
  op("v_ffbh_u32 v_clz_i32_u32", [](U32 a) { return firstSetFromHigh(a); });
  op("v_ffbh_i32 v_cls_i32", [](I32 a) { return firstUnlikeSign(a); });
}

static U64 byteDistances(U32 a, U32 b, bool skipsZeros) {
  U64 sum = 0;
  for (unsigned index = 0; index < 4; ++index)
    if (!skipsZeros || byteOf(b, index))
      sum += distance(byteOf(a, index), byteOf(b, index));
  return sum;
}

/// Four sums of 16 bits, each over a window of four of the bytes of `a`.
static U64 slidingDistances(U64 a, U32 b, U64 sums, bool skipsZeros) {
  U64 result = 0;
  for (unsigned index = 0; index < 4; ++index)
    result |= U64(U16(byteDistances(a >> 8 * index, b, skipsZeros) +
                      (sums >> 16 * index)))
              << 16 * index;
  return result;
}

static void addMedia(const OperationTable &op) {
  auto sum = [](auto function) { return exact<U32, U32, U32, U32>(function); };
  op("v_sad_u8",
     sum([](U32 a, U32 b, U64 c) { return byteDistances(a, b, false) + c; }));
  op("v_msad_u8",
     sum([](U32 a, U32 b, U64 c) { return byteDistances(a, b, true) + c; }));
  op("v_sad_hi_u8", sum([](U32 a, U32 b, U64 c) {
       return (byteDistances(a, b, false) << 16) + c;
     }));
  op("v_sad_u16", sum([](U32 a, U32 b, U64 c) {
       return c + distance(U16(a), U16(b)) + distance(a >> 16, b >> 16);
     }));
  op("v_sad_u32", sum([](U32 a, U32 b, U64 c) { return c + distance(a, b); }));
  op("v_qsad_pk_u16_u8",
     [](U64 a, U32 b, U64 c) { return slidingDistances(a, b, c, false); });
  op("v_mqsad_pk_u16_u8",
     [](U64 a, U32 b, U64 c) { return slidingDistances(a, b, c, true); });
  op("v_lerp_u8", [](U32 a, U32 b, U32 c) {
    U32 result = 0;
    for (unsigned index = 0; index < 4; ++index)
      result |=
          (byteOf(a, index) + byteOf(b, index) + (byteOf(c, index) & 1)) / 2
          << 8 * index;
    return result;
  });
}

/// gfx950's function of three bits, given by its truth table.
template <typename T>
static void addTruthTable(Opcodes &opcodes, const char *name) {
  VectorOperation operation = lanewise([](T a, T b, T c, Setting setting) {
    T result = 0;
    for (unsigned row = 0; row < 8; ++row)
      if (setting.parameter >> row & 1)
        result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
  });
  opcodes.add(name, [=](Binder &binder) {
    return bindVector(
        binder,
        operation.with(KeepsHighHalf, binder.number("bitop3").value_or(0)));
  });
}

void addVectorIntegers(Opcodes &opcodes) {
  auto typed = [&](const char *type) { return OperationTable(opcodes, type); };
  addOrdering<U16>(typed("u16"));
  addOrdering<I16>(typed("i16"));
  addOrdering<U32>(typed("u32"));
  addOrdering<I32>(typed("i32"));
  addSums<U16>(typed("u16"));
  addSums<I16>(typed("i16"));
  addSums<U32>(typed("u32"));
  addSums<I32>(typed("i32"));
  addShifts<U16>(typed("16"));
  addShifts<U32>(typed("32"));
  addShifts<U64>(typed("64"));
  addLogic<U16>(typed("16"));
  addLogic<U32>(typed("32"));
  for (auto addGroup : {addCarries, addProducts, addBitFields, addMedia})
    addGroup(OperationTable(opcodes));
  addTruthTable<U16>(opcodes, "v_bitop3_b16");
  addTruthTable<U32>(opcodes, "v_bitop3_b32");
}

} // namespace kiln::emulator
