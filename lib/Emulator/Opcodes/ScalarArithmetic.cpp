#include "Emulator/Opcodes/Opcodes.h"

#include "llvm/Support/MathExtras.h"

namespace kiln::emulator {
namespace {

enum ScalarTraits : uint8_t {
  Plain = 0,
  /// SCC says whether the result is not zero.
  TestsResult = 1,
  /// The first source is the destination.
  InPlace = 2
};

using Sources = std::array<U64, 3>;

struct ScalarOperation {
  U64 (*compute)(const Sources &sources, U32 &scc);
  Type result;
  std::array<Type, 3> sources;
  uint8_t traits;
};

Action bindScalar(Binder &binder, const ScalarOperation &operation) {
  Operand result = operation.result == Type::Bit
                       ? Operand::scalar(sgpr::discard)
                       : binder.writeScalar();
  std::array<Operand, 3> sources;
  for (auto [index, type] : llvm::enumerate(operation.sources))
    if (type == Type::Bit)
      sources[index] = Operand::scalar(sgpr::scc);
    else if (index == 0 && operation.traits & InPlace)
      sources[index] = result;
    else if (type != Type::None)
      sources[index] = binder.readScalar(type);
  return [=](Wave &wave) {
    U64 value = operation.compute(
        {wave.read(sources[0]), wave.read(sources[1]), wave.read(sources[2])},
        wave.scalars[sgpr::scc]);
    if (operation.traits & TestsResult)
      wave.setScc(value != 0);
    wave.write(result, value);
  };
}

template <typename Function, typename Result, typename... Parameters>
U64 compute(const Sources &sources, U32 &scc) {
  size_t next = 0;
  Result result = std::apply(
      Function(), std::tuple{fromBits<Parameters>(sources[next++])...});
  if constexpr (std::same_as<Result, bool>) {
    return scc = result;
  } else if constexpr (hasFlag<Result>) {
    scc = result.flag;
    return toBits(result.value);
  } else {
    return toBits(result);
  }
}

template <typename Function, typename Result, typename... Parameters>
ScalarOperation describe(Result (Function::*)(Parameters...) const,
                         uint8_t traits) {
  return {compute<Function, Result, Parameters...>,
          typeOf<Result>,
          {typeOf<Parameters>...},
          traits};
}

/// Adds operations, which it reads from their functions' signatures. A `bool`
/// is SCC.
struct Table {
  void add(const llvm::Twine &names, const ScalarOperation &operation) const {
    opcodes.add(names,
                [=](Binder &binder) { return bindScalar(binder, operation); });
  }
  template <typename Function>
  void operator()(const llvm::Twine &names, Function,
                  uint8_t traits = Plain) const {
    add(names, describe(&Function::operator(), traits));
  }
  Opcodes &opcodes;
};

WithFlag<U32> withCarry(U64 wide) { return {U32(wide), wide >> 32 != 0}; }
WithFlag<I32> withOverflow(I64 wide) { return {I32(wide), wide != I32(wide)}; }
U32 magnitude(U32 value) { return I32(value) < 0 ? -value : value; }

void addIntegers(const Table &op) {
  op("s_add_u32 s_add_co_u32",
     [](U32 a, U32 b) { return withCarry(U64(a) + b); });
  op("s_sub_u32 s_sub_co_u32",
     [](U32 a, U32 b) { return withCarry(U64(a) - b); });
  op("s_addc_u32 s_add_co_ci_u32",
     [](U32 a, U32 b, bool c) { return withCarry(U64(a) + b + c); });
  op("s_subb_u32 s_sub_co_ci_u32",
     [](U32 a, U32 b, bool c) { return withCarry(U64(a) - b - c); });
  op("s_add_i32 s_add_co_i32",
     [](I32 a, I32 b) { return withOverflow(I64(a) + b); });
  op("s_sub_i32 s_sub_co_i32",
     [](I32 a, I32 b) { return withOverflow(I64(a) - b); });
  op("s_add_nc_u64", [](U64 a, U64 b) { return a + b; });
  op("s_sub_nc_u64", [](U64 a, U64 b) { return a - b; });
  op("s_mul_u64", [](U64 a, U64 b) { return a * b; });
  op("s_lshl1_add_u32", [](U32 a, U32 b) { return withCarry(U64(a) * 2 + b); });
  op("s_lshl2_add_u32", [](U32 a, U32 b) { return withCarry(U64(a) * 4 + b); });
  op("s_lshl3_add_u32", [](U32 a, U32 b) { return withCarry(U64(a) * 8 + b); });
  op("s_lshl4_add_u32",
     [](U32 a, U32 b) { return withCarry(U64(a) * 16 + b); });
  op("s_mul_i32", [](U32 a, U32 b) { return a * b; });
  op("s_mul_hi_u32", [](U32 a, U32 b) { return U32(U64(a) * b >> 32); });
  op("s_mul_hi_i32", [](I32 a, I32 b) { return I32(I64(a) * b >> 32); });
  op("s_min_i32", [](I32 a, I32 b) { return WithFlag{std::min(a, b), a < b}; });
  op("s_min_u32", [](U32 a, U32 b) { return WithFlag{std::min(a, b), a < b}; });
  op("s_max_i32",
     [](I32 a, I32 b) { return WithFlag{std::max(a, b), a >= b}; });
  op("s_max_u32",
     [](U32 a, U32 b) { return WithFlag{std::max(a, b), a >= b}; });
  op("s_abs_i32", [](U32 a) { return magnitude(a); }, TestsResult);
  op(
      "s_absdiff_i32", [](U32 a, U32 b) { return magnitude(a - b); },
      TestsResult);
  op("s_sext_i32_i8", [](I32 a) { return bitField(a, 0, 8); });
  op("s_sext_i32_i16", [](I32 a) { return bitField(a, 0, 16); });
  op("s_pack_ll_b32_b16", [](U32 a, U32 b) { return (a & 0xffff) | b << 16; });
  op("s_pack_lh_b32_b16",
     [](U32 a, U32 b) { return (a & 0xffff) | (b >> 16 << 16); });
  op("s_pack_hl_b32_b16", [](U32 a, U32 b) { return a >> 16 | b << 16; });
  op("s_pack_hh_b32_b16",
     [](U32 a, U32 b) { return a >> 16 | (b >> 16 << 16); });
  op("s_movk_i32", [](I16 k) { return I32(k); });
  op(
      "s_cmovk_i32", [](I32 d, I16 k, bool scc) -> I32 { return scc ? k : d; },
      InPlace);
  op(
      "s_addk_i32 s_addk_co_i32",
      [](I32 d, I16 k) { return withOverflow(I64(d) + k); }, InPlace);
  op("s_mulk_i32", [](U32 d, I16 k) { return d * U32(k); }, InPlace);
  op("s_bitreplicate_b64_b32", [](U32 a) {
    U64 doubled = 0;
    for (unsigned bit : LanesOf(a))
      doubled |= U64(3) << 2 * bit;
    return doubled;
  });
}

template <typename T, typename K>
void addCompares(const Table &table, llvm::StringRef prefix,
                 llvm::StringRef type) {
  auto op = [&](const char *name, auto function) {
    table(prefix + name + type, function);
  };
  op("_eq_", [](T a, K b) { return a == b; });
  op("_lg_", [](T a, K b) { return a != b; });
  if constexpr (sizeof(T) == 4) {
    op("_gt_", [](T a, K b) { return a > b; });
    op("_ge_", [](T a, K b) { return a >= b; });
    op("_lt_", [](T a, K b) { return a < b; });
    op("_le_", [](T a, K b) { return a <= b; });
  }
}

template <typename T>
T quadsOf(T mask, bool spread) {
  T result = 0;
  for (unsigned bit : LanesOf(mask))
    result |= spread ? T(15) << (bit & ~3U) : T(1) << bit / 4;
  return result;
}

template <typename T>
void addBits(const Table &table, llvm::StringRef bits) {
  using Signed = std::make_signed_t<T>;
  constexpr U32 last = 8 * sizeof(T) - 1;
  auto op = [&](llvm::StringRef names, auto function, uint8_t traits = Plain) {
    table(spell(names, bits), function, traits);
  };
  op("s_mov_b%", [](T a) { return a; });
  op("s_cmov_b%", [](T d, T a, bool scc) { return scc ? a : d; }, InPlace);
  op("s_cselect_b%", [](T a, T b, bool scc) { return scc ? a : b; });
  op("s_not_b%", [](T a) { return ~a; }, TestsResult);
  op("s_lshl_b%", [](T a, U32 b) { return a << (b & last); }, TestsResult);
  op("s_lshr_b%", [](T a, U32 b) { return a >> (b & last); }, TestsResult);
  op("s_ashr_i%", [](Signed a, U32 b) { return a >> (b & last); }, TestsResult);
  op("s_bfm_b%",
     [](U32 a, U32 b) { return T(lowBits(a & last) << (b & last)); });
  op(
      "s_bfe_u%",
      [](T a, U32 b) { return bitField(a, b & last, b >> 16 & 127); },
      TestsResult);
  op(
      "s_bfe_i%",
      [](Signed a, U32 b) { return bitField(a, b & last, b >> 16 & 127); },
      TestsResult);
  op("s_brev_b%", [](T a) { return llvm::reverseBits(a); });
  op("s_bcnt0_i32_b%", [](T a) { return std::popcount(~a); }, TestsResult);
  op("s_bcnt1_i32_b%", [](T a) { return std::popcount(a); }, TestsResult);
  op("s_ff0_i32_b%", [](T a) { return firstSetFromLow(~a); });
  op("s_ff1_i32_b% s_ctz_i32_b%", [](T a) { return firstSetFromLow(a); });
  op("s_flbit_i32_b% s_clz_i32_u%", [](T a) { return firstSetFromHigh(a); });
  op(last == 31 ? "s_flbit_i32 s_cls_i32" : "s_flbit_i32_i64 s_cls_i32_i64",
     [](Signed a) { return firstUnlikeSign(a); });
  op(
      "s_bitset0_b%", [](T d, U32 a) { return d & ~(T(1) << (a & last)); },
      InPlace);
  op(
      "s_bitset1_b%", [](T d, U32 a) { return d | T(1) << (a & last); },
      InPlace);
  op("s_bitcmp0_b%", [](T a, U32 b) { return (a >> (b & last) & 1) == 0; });
  op("s_bitcmp1_b%", [](T a, U32 b) { return (a >> (b & last) & 1) == 1; });
  op("s_wqm_b%", [](T a) { return quadsOf(a, true); }, TestsResult);
  op("s_quadmask_b%", [](T a) { return quadsOf(a, false); }, TestsResult);
}

using Logic = U64 (*)(U64, U64);
enum class LogicForm : uint8_t { Plain, SaveExec, WriteExec };

Action bindLogic(Binder &binder, Logic logic, LogicForm form, unsigned bits) {
  Type type = bits == 64 ? Type::U64 : Type::U32;
  Operand exec = Operand::scalar(sgpr::exec, bits / 32);
  Operand result = binder.writeScalar();
  Operand left = binder.readScalar(type);
  Operand right = form == LogicForm::Plain ? binder.readScalar(type) : exec;
  return [=](Wave &wave) {
    U64 old = wave.read(right);
    U64 value = logic(wave.read(left), old) & lowBits(bits);
    wave.write(result, form == LogicForm::SaveExec ? old : value);
    if (form != LogicForm::Plain)
      wave.write(exec, value);
    wave.setScc(value != 0);
  };
}

void addLogic(Opcodes &opcodes) {
  constexpr std::pair<const char *, Logic> functions[] = {
      {"s_and%", [](U64 a, U64 b) { return a & b; }},
      {"s_or%", [](U64 a, U64 b) { return a | b; }},
      {"s_xor%", [](U64 a, U64 b) { return a ^ b; }},
      {"s_nand%", [](U64 a, U64 b) { return ~(a & b); }},
      {"s_nor%", [](U64 a, U64 b) { return ~(a | b); }},
      {"s_xnor%", [](U64 a, U64 b) { return ~(a ^ b); }},
      {"s_andn1% s_and_not0%", [](U64 a, U64 b) { return ~a & b; }},
      {"s_andn2% s_and_not1%", [](U64 a, U64 b) { return a & ~b; }},
      {"s_orn1% s_or_not0%", [](U64 a, U64 b) { return ~a | b; }},
      {"s_orn2% s_or_not1%", [](U64 a, U64 b) { return a | ~b; }}};
  constexpr std::pair<const char *, LogicForm> forms[] = {
      {"_b", LogicForm::Plain},
      {"_saveexec_b", LogicForm::SaveExec},
      {"_wrexec_b", LogicForm::WriteExec}};
  for (auto [names, logic] : functions)
    for (auto [suffix, form] : forms)
      for (unsigned bits : {32, 64})
        opcodes.add(spell(names, suffix + std::to_string(bits)),
                    [=](Binder &binder) {
                      return bindLogic(binder, logic, form, bits);
                    });
}

/// M0 is added to the number of the source or of the destination.
Action bindRelativeMove(Binder &binder, bool movesSource, Type type) {
  Operand to = binder.writeScalar();
  Operand from = binder.readScalar(type);
  return [=](Wave &wave) {
    RegisterUse target{to, true};
    RegisterUse source{from, false};
    Operand &moved = (movesSource ? source : target).registers;
    U64 index = U64(moved.index) + wave.scalars[sgpr::m0];
    // Out of range, the hardware reads s0 and writes nothing.
    bool inRange = index + moved.count <= sgpr::vcc;
    moved.index = inRange ? index : movesSource ? 0 : sgpr::discard;
    if (wave.checkLoaded(source) && wave.checkLoaded(target))
      wave.write(target.registers, wave.read(source.registers));
  };
}

} // namespace

void addScalarArithmetic(Opcodes &opcodes) {
  Table table{opcodes};
  addIntegers(table);
  addBits<U32>(table, "32");
  addBits<U64>(table, "64");
  addLogic(opcodes);
  addCompares<I32, I32>(table, "s_cmp", "i32");
  addCompares<U32, U32>(table, "s_cmp", "u32");
  addCompares<U64, U64>(table, "s_cmp", "u64");
  addCompares<I32, I16>(table, "s_cmpk", "i32");
  addCompares<U32, U16>(table, "s_cmpk", "u32");
  for (Type type : {Type::U32, Type::U64})
    for (bool movesSource : {true, false})
      opcodes.add((movesSource ? "s_movrels_b" : "s_movreld_b") +
                      llvm::Twine(bitsOf(type)),
                  [=](Binder &binder) {
                    return bindRelativeMove(binder, movesSource, type);
                  });
}

} // namespace kiln::emulator
