// Chooses at run time between two builds of a function: one for any x86-64, and
// one for AVX2. The first has no fused multiply-add, and cannot shift each lane
// by its own amount.
#pragma once

#include <cstddef>
#include <utility>

namespace kiln::emulator {

/// The C library decides, so `GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2` says no.
bool hostHasWideVectors();

#define KILN_WIDE_VECTORS                                                      \
  [[gnu::target("avx2,fma,f16c,bmi,bmi2"), gnu::flatten]]
/// Only what such a function calls itself is built into it. Helpers that lie
/// deeper need this.
#define KILN_INLINE [[gnu::always_inline]] inline

namespace detail {
template <auto Function>
struct Widened;
template <typename Result, typename... Parameters,
          Result (*Function)(Parameters...)>
struct Widened<Function> {
  KILN_WIDE_VECTORS static Result run(Parameters... values) {
    return Function(std::forward<Parameters>(values)...);
  }
};
} // namespace detail

template <auto Function>
decltype(Function) fastest() {
  return hostHasWideVectors() ? detail::Widened<Function>::run : Function;
}

template <typename T, size_t Count>
using HostVector [[gnu::vector_size(Count * sizeof(T))]] = T;

} // namespace kiln::emulator
