// For fully unrolled kernels. lanes.h is in test/Emulator/Inputs.
#pragma once
#include "lanes.h"

#define EACH(i, count) _Pragma("unroll") for (u32 i = 0; i < (count); ++i)
#define BODY [[clang::always_inline]] inline void

inline f32 input(const u32 *in, u32 slot) { return f32(i16(in[(id() + 61 * slot) % 4096])) / 32768; }
inline u32 rotate(u32 word, u32 by) { return __builtin_rotateright32(word, by); }
template <typename T, u32 N> BODY store(u32 *out, const T (&values)[N]) {
#ifdef SCATTERED
  // 64 rows or more, whose length the compiler does not know.
  u32 row = 2 * items + (out[id()] & 1);
  EACH(i, N < 64 ? 64 : N) Results{out + i * row} << values[i % N];
#else
  Results results{out};
  EACH(i, N) results << values[i];
#endif
}
