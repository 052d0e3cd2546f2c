#include "Emulator/Opcodes/Access.h"

#include "Support/Diagnostic.h"

namespace kiln::emulator {

template <typename T, typename Function>
static constexpr AtomicOperation atomic(const char *names,
                                        const char *sharedNames, Function) {
  constexpr bool hasSecond = std::invocable<Function, T, T, T>;
  auto apply = [](U64 old, U64 data, [[maybe_unused]] U64 second) {
    if constexpr (hasSecond)
      return toBits<T>(
          Function()(fromBits<T>(old), fromBits<T>(data), fromBits<T>(second)));
    else
      return toBits<T>(Function()(fromBits<T>(old), fromBits<T>(data)));
  };
  return {names, sharedNames, sizeof(T), apply, hasSecond};
}

constexpr auto swap = [](auto, auto data) { return data; };
constexpr auto compareSwap = [](auto old, auto data, auto expected) {
  return old == expected ? data : old;
};
/// Before gfx11, LDS has the operands the other way round.
constexpr auto compareStore = [](auto old, auto expected, auto data) {
  return old == expected ? data : old;
};
constexpr auto smaller = [](auto old, auto data) {
  return std::min(old, data);
};
constexpr auto larger = [](auto old, auto data) { return std::max(old, data); };
constexpr auto smallerFloat = [](auto old, auto data) {
  return std::fmin(old, data);
};
constexpr auto largerFloat = [](auto old, auto data) {
  return std::fmax(old, data);
};
constexpr auto increment = [](auto old, auto limit) {
  return old >= limit ? 0 : old + 1;
};
constexpr auto decrement = [](auto old, auto limit) {
  return old == 0 || old > limit ? limit : old - 1;
};
constexpr auto reverseSubtract = [](auto old, auto data) { return data - old; };
constexpr auto maskOr = [](auto old, auto mask, auto data) {
  return (old & ~mask) | data;
};
constexpr auto addHalves = [](U32 old, U32 data) {
  HalfPair a{old}, b{data};
  return doubleToHalf(a.low() + b.low()) |
         U32(doubleToHalf(a.high() + b.high())) << 16;
};
constexpr auto addBfloats = [](U32 old, U32 data) {
  auto add = [](U16 a, U16 b) -> U32 {
    return floatToBfloat(bfloatToFloat(a) + bfloatToFloat(b));
  };
  return add(old, data) | add(old >> 16, data >> 16) << 16;
};

constexpr AtomicOperation operations[] = {
    atomic<U32>("swap swap_b32", "wrxchg_%b32 storexchg_%b32", swap),
    atomic<U64>("swap_x2 swap_b64", "wrxchg_%b64 storexchg_%b64", swap),
    atomic<U32>("cmpswap cmpswap_b32", "cmpstore_%b32", compareSwap),
    atomic<U64>("cmpswap_x2 cmpswap_b64", "cmpstore_%b64", compareSwap),
    atomic<float>("fcmpswap cmpswap_f32", "cmpstore_%f32", compareSwap),
    atomic<double>("fcmpswap_x2", "cmpstore_%f64", compareSwap),
    atomic<U32>("", "cmpst_%b32", compareStore),
    atomic<U64>("", "cmpst_%b64", compareStore),
    atomic<float>("", "cmpst_%f32", compareStore),
    atomic<double>("", "cmpst_%f64", compareStore),
    atomic<U32>("add add_u32", "add_%u32", std::plus()),
    atomic<U64>("add_x2 add_u64", "add_%u64", std::plus()),
    atomic<U32>("sub sub_u32", "sub_%u32", std::minus()),
    atomic<U64>("sub_x2 sub_u64", "sub_%u64", std::minus()),
    atomic<U32>("", "rsub_%u32", reverseSubtract),
    atomic<U64>("", "rsub_%u64", reverseSubtract),
    atomic<U32>("csub csub_u32 sub_clamp_u32", "sub_clamp_%u32",
                [](U32 old, U32 data) { return old - std::min(old, data); }),
    atomic<U32>(
        "cond_sub_u32", "cond_sub_%u32",
        [](U32 old, U32 data) { return old < data ? old : old - data; }),
    atomic<U32>("", "wrap_%b32",
                [](U32 old, U32 data, U32 second) {
                  return old < data ? old + second : old - data;
                }),
    atomic<I32>("smin min_i32", "min_%i32", smaller),
    atomic<I64>("smin_x2 min_i64", "min_%i64", smaller),
    atomic<U32>("umin min_u32", "min_%u32", smaller),
    atomic<U64>("umin_x2 min_u64", "min_%u64", smaller),
    atomic<I32>("smax max_i32", "max_%i32", larger),
    atomic<I64>("smax_x2 max_i64", "max_%i64", larger),
    atomic<U32>("umax max_u32", "max_%u32", larger),
    atomic<U64>("umax_x2 max_u64", "max_%u64", larger),
    atomic<U32>("and and_b32", "and_%b32", std::bit_and()),
    atomic<U64>("and_x2 and_b64", "and_%b64", std::bit_and()),
    atomic<U32>("or or_b32", "or_%b32", std::bit_or()),
    atomic<U64>("or_x2 or_b64", "or_%b64", std::bit_or()),
    atomic<U32>("xor xor_b32", "xor_%b32", std::bit_xor()),
    atomic<U64>("xor_x2 xor_b64", "xor_%b64", std::bit_xor()),
    atomic<U32>("", "mskor_%b32", maskOr),
    atomic<U64>("", "mskor_%b64", maskOr),
    atomic<U32>("inc inc_u32", "inc_%u32", increment),
    atomic<U64>("inc_x2 inc_u64", "inc_%u64", increment),
    atomic<U32>("dec dec_u32", "dec_%u32", decrement),
    atomic<U64>("dec_x2 dec_u64", "dec_%u64", decrement),
    atomic<float>("add_f32", "add_%f32", std::plus()),
    atomic<double>("add_f64", "add_%f64", std::plus()),
    atomic<float>("fmin min_f32 min_num_f32", "min_%f32 min_num_%f32",
                  smallerFloat),
    atomic<double>("fmin_x2 min_f64", "min_%f64 min_num_%f64", smallerFloat),
    atomic<float>("fmax max_f32 max_num_f32", "max_%f32 max_num_%f32",
                  largerFloat),
    atomic<double>("fmax_x2 max_f64", "max_%f64 max_num_%f64", largerFloat),
    atomic<U32>("pk_add_f16", "pk_add_%f16", addHalves),
    atomic<U32>("pk_add_bf16", "pk_add_%bf16", addBfloats)};

llvm::ArrayRef<AtomicOperation> atomicOperations() { return operations; }

template <typename T>
static U64 updateValue(Wave &wave, char *pointer,
                       const AtomicOperation &operation, U64 data, U64 second) {
  std::atomic_ref<T> value(*reinterpret_cast<T *>(pointer));
  T old = value.load();
  T changed = 0;
  do
    changed = operation.apply(old, data, second);
  while (!value.compare_exchange_weak(old, changed));
  wave.hadEffect |= changed != old;
  return old;
}

void update(const Access &access, const AtomicOperation &operation,
            const Operand &data, const Operand &second, const Operand &result) {
  Wave &wave = access.wave;
  if (wave.observers)
    showToObservers(access, wave.exec(), result, nullptr);
  bool isWide = operation.bytes == 8;
  auto valueOf = [&](const Operand &operand, unsigned lane) -> U64 {
    if (operand.kind != Operand::Vector)
      return 0;
    const Row *rows = &wave.vectors[operand.index];
    return rows[0][lane] | (isWide ? U64(rows[1][lane]) << 32 : 0);
  };
  for (unsigned lane : LanesOf(wave.exec())) {
    char *pointer = access.pointerOf(lane);
    U64 old = 0;
    if (access.interleaved >> lane & 1)
      return wave.fail(LaunchFinding::NotEmulated,
                       "this atomic in scratch is not emulated", lane);
    if (!(access.partial >> lane & 1)) {
      if (addressOf(pointer) % operation.bytes)
        return wave.fail(
            LaunchFinding::OutOfBounds,
            text("the address of an atomic is not a multiple of {0}",
                 unsigned(operation.bytes)),
            lane);
      old = (isWide ? updateValue<U64>
                    : updateValue<U32>)(wave, pointer, operation,
                                        valueOf(data, lane),
                                        valueOf(second, lane));
    }
    if (result.kind == Operand::Vector)
      for (unsigned index = 0; index < result.count; ++index)
        wave.vectors[result.index + index][lane] = old >> 32 * index;
  }
}

} // namespace kiln::emulator
