// With -fgpu-default-stream=per-thread, HIP's header adds _spt to the names of
// many calls. In those, the null stream is the calling thread's own.
#pragma once

#include "StandIn.h"

namespace kiln::hip {

template <typename T>
T forThisThread(T argument) {
  return argument;
}

inline Stream *forThisThread(Stream *stream) {
  return isLegacy(stream) ? perThreadStream() : stream;
}

template <typename Function>
struct PerThread;

template <typename... Parameters>
struct PerThread<Code(Parameters...)> {
  /// `int` beyond the last one.
  template <size_t Index>
  using Parameter = std::tuple_element_t<std::min(Index, sizeof...(Parameters)),
                                         std::tuple<Parameters..., int>>;

  template <typename... Unused>
  static Code run(Code (*call)(Parameters...), Parameters... arguments,
                  Unused...) {
    return call(forThisThread(arguments)...);
  }
};

} // namespace kiln::hip

#define HIP_PARAMETER(call, index) PerThread<decltype(call)>::Parameter<index>
/// Defines the _spt form of a call. A function with C linkage cannot be a
/// template, so it declares eight parameters and uses as many as `call` has.
#define HIP_PER_THREAD(call)                                                   \
  HIP_CALL Code call##_spt(HIP_PARAMETER(call, 0) a, HIP_PARAMETER(call, 1) b, \
                           HIP_PARAMETER(call, 2) c, HIP_PARAMETER(call, 3) d, \
                           HIP_PARAMETER(call, 4) e, HIP_PARAMETER(call, 5) f, \
                           HIP_PARAMETER(call, 6) g,                           \
                           HIP_PARAMETER(call, 7) h) {                         \
    return PerThread<decltype(call)>::run(call, a, b, c, d, e, f, g, h);       \
  }
