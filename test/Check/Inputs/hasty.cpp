// Kernels in which each result is used at once, so that a compiler has to pad
// them in as many ways as it can.

template <typename T, int Size>
using Vector = T __attribute__((ext_vector_type(Size)));
template <typename T>
using Global = T __attribute__((address_space(1))) *;

#define KERNEL extern "C" __attribute__((amdgpu_kernel)) void
#define INLINE static inline __attribute__((always_inline))

INLINE unsigned lane() { return __builtin_amdgcn_workitem_id_x(); }

template <int Steps>
INLINE void acrossLanes(Global<int> data) {
  int value = data[lane()];
  for (int step = 0; step < Steps; ++step) {
    value += __builtin_amdgcn_mov_dpp(value * 3, 0x111, 15, 15, true);
    value ^= __builtin_amdgcn_readlane(value + 1,
                                       __builtin_amdgcn_readfirstlane(value));
  }
  data[lane()] = value;
}
KERNEL acrossLanes1(Global<int> data) { acrossLanes<1>(data); }
KERNEL acrossLanes3(Global<int> data) { acrossLanes<3>(data); }
KERNEL acrossLanes5(Global<int> data) { acrossLanes<5>(data); }

KERNEL chase(Global<Global<int>> tables, Global<Vector<int, 4>> out) {
  int at = lane();
  for (int step = 0; step < 4; ++step)
    at = tables[at][lane()] + tables[at + 1][lane()];
  unsigned long base = (unsigned long)out;
  base += (unsigned)__builtin_amdgcn_readfirstlane(at);
  for (int step = 0; step < 4; ++step)
    ((Global<volatile Vector<int, 4>>)base)[lane()] = at * (step + 2);
}

template <typename T>
INLINE void divide(Global<T> data, int rounds) {
  T value = data[lane()];
  for (int round = 0; round < rounds; ++round)
    value = value > 2 ? 1 / value : __builtin_amdgcn_exp2f(value) + 1;
  data[lane()] = value;
}
KERNEL divideFloats(Global<float> data, int rounds) { divide(data, rounds); }
KERNEL divideDoubles(Global<double> data, int rounds) { divide(data, rounds); }

template <typename To, typename From>
INLINE To startOf(From from) {
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

enum Next { Store, Add, Multiply, Accumulate, Loop };

/// Multiplies, and then does `Then` with the result.
template <typename Product, Next Then>
INLINE void multiply(Global<typename Product::Factor> in,
                     Global<typename Product::Sum> out, int rounds) {
  using Factor = typename Product::Factor;
  Factor factor = in[lane()];
  auto sum = Product::of(factor + factor, factor, out[lane()]);
  if constexpr (Then == Add)
    sum += sum;
  if constexpr (Then == Multiply && sizeof sum >= sizeof factor)
    sum = Product::of(startOf<Factor>(sum), factor, {});
  if constexpr (Then == Accumulate)
    sum = Product::of(factor, factor, sum);
  for (int round = 0; Then == Loop && round < rounds; ++round)
    sum = Product::of(factor, factor, sum + 1);
  out[lane()] = sum;
}

#define TRY(name, then)                                                        \
  KERNEL name##_##then(Global<name::Factor> in, Global<name::Sum> out,         \
                       int rounds) {                                           \
    multiply<name, then>(in, out, rounds);                                     \
  }
#define PRODUCT(name, F, factors, S, sums, ...)                                \
  struct name {                                                                \
    using Factor = Vector<F, factors>;                                         \
    using Sum = Vector<S, sums>;                                               \
    template <int Size, typename T>                                            \
    INLINE auto plain(Vector<T, Size> value) {                                 \
      if constexpr (Size == 1)                                                 \
        return value[0];                                                       \
      else                                                                     \
        return value;                                                          \
    }                                                                          \
    INLINE Sum of(Factor a, Factor b, Sum c) {                                 \
      return __builtin_amdgcn_##name(plain<factors>(a), plain<factors>(b),     \
                                     plain<sums>(c) __VA_OPT__(, )             \
                                         __VA_ARGS__);                         \
    }                                                                          \
  };                                                                           \
  TRY(name, Store)                                                             \
  TRY(name, Add) TRY(name, Multiply) TRY(name, Accumulate) TRY(name, Loop)

#if __has_builtin(__builtin_amdgcn_mfma_f32_4x4x1f32)
PRODUCT(mfma_f32_4x4x1f32, float, 1, float, 4, 0, 0, 0)
PRODUCT(mfma_f32_16x16x4f32, float, 1, float, 4, 0, 0, 0)
PRODUCT(mfma_f32_32x32x2f32, float, 1, float, 16, 0, 0, 0)
PRODUCT(mfma_f32_4x4x4f16, _Float16, 4, float, 4, 0, 0, 0)
PRODUCT(mfma_f32_16x16x16f16, _Float16, 4, float, 4, 0, 0, 0)
PRODUCT(mfma_f32_32x32x8f16, _Float16, 4, float, 16, 0, 0, 0)
PRODUCT(mfma_f32_32x32x4f16, _Float16, 4, float, 32, 0, 0, 0)
PRODUCT(sdot4, int, 1, int, 1, false)
#endif
#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
PRODUCT(mfma_f64_4x4x4f64, double, 1, double, 1, 0, 0, 0)
PRODUCT(mfma_f64_16x16x4f64, double, 1, double, 4, 0, 0, 0)
#endif
#ifdef __gfx942__
PRODUCT(mfma_f32_16x16x8_xf32, float, 2, float, 4, 0, 0, 0)
#endif
#if defined(__gfx942__) || defined(__gfx950__)
PRODUCT(mfma_f32_16x16x32_fp8_fp8, long, 1, float, 4, 0, 0, 0)
#endif
#ifdef __gfx950__
PRODUCT(mfma_f32_32x32x16_f16, _Float16, 8, float, 16, 0, 0, 0)
PRODUCT(mfma_scale_f32_16x16x128_f8f6f4, int, 8, float, 4, 0, 0, 0, 1, 0, 1)
PRODUCT(mfma_scale_f32_32x32x64_f8f6f4, int, 8, float, 16, 0, 0, 0, 1, 0, 1)
#endif
#if __has_builtin(__builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12)
PRODUCT(wmma_f32_16x16x16_f16_w32_gfx12, _Float16, 8, float, 8)
#elif __has_builtin(__builtin_amdgcn_wmma_f32_16x16x16_f16_w32)
PRODUCT(wmma_f32_16x16x16_f16_w32, _Float16, 16, float, 8)
#endif
