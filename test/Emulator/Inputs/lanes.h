// Lets one source run as 2 workgroups of 128 work-items on an AMD GPU and on
// the host, where each work-item is a coroutine.
#pragma once

using u8 = unsigned char;
using i8 = signed char;
using u16 = unsigned short;
using i16 = short;
using u32 = unsigned;
using i32 = int;
using u64 = unsigned long long;
using i64 = long long;
using f16 = _Float16;
using f32 = float;
using f64 = double;
template <typename T, int N>
using Vector [[clang::ext_vector_type(N)]] = T;

constexpr u32 groups = 2, block = 128, items = groups * block;

#ifdef __AMDGPU__

#define KERNEL(name)                                                           \
  extern "C" [[clang::amdgpu_kernel,                                           \
               clang::amdgpu_flat_work_group_size(1, 256)]] void               \
  name(const u32 *__restrict in, u32 *out)
#define SHARED                                                                 \
  [[clang::loader_uninitialized]] static __attribute__((address_space(3)))

inline u32 local() { return __builtin_amdgcn_workitem_id_x(); }
inline u32 group() { return __builtin_amdgcn_workgroup_id_x(); }
inline void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
/// These two work within 32 lanes, whatever the wave's size.
inline u32 shuffle(u32 value, u32 lane) {
  return __builtin_amdgcn_ds_bpermute(4 * ((local() & 32) | (lane & 31)),
                                      value);
}
inline u32 ballot(bool vote) {
  u32 lane = __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0));
  return __builtin_amdgcn_ballot_w64(vote) >> (lane & 32);
}

#else

#include <ucontext.h>

namespace host {
using Kernel = void(const u32 *, u32 *);
inline struct {
  const char *name;
  Kernel *function;
} kernels[256];
inline u32 kernelCount, item, groupId, exchanged[block];
inline ucontext_t scheduler, contexts[block];
inline bool ended[block];
inline char stacks[block][1 << 16];
inline Kernel *running;
inline const u32 *input;
inline u32 *output;
} // namespace host

#define KERNEL(name)                                                           \
  static host::Kernel name##OnHost;                                            \
  static auto name##Entry =                                                    \
      host::kernels[host::kernelCount++] = {#name, name##OnHost};              \
  static void name##OnHost(const u32 *in, u32 *out)
#define SHARED static

inline u32 local() { return host::item; }
inline u32 group() { return host::groupId; }
inline void barrier() {
  swapcontext(&host::contexts[local()], &host::scheduler);
}
inline u32 shuffle(u32 value, u32 lane) {
  host::exchanged[local()] = value;
  barrier();
  value = host::exchanged[(local() & ~31U) | (lane & 31)];
  barrier();
  return value;
}
inline u32 ballot(bool vote) {
  u32 votes = 0;
  for (u32 lane = 0; lane < 32; ++lane)
    votes |= shuffle(vote, lane) << lane;
  return votes;
}

extern "C" const char *kernelName(u32 index) {
  return host::kernels[index].name;
}

extern "C" void runKernel(u32 index, const u32 *in, u32 *out) {
  using namespace host;
  running = kernels[index].function, input = in, output = out;
  for (groupId = 0; groupId < groups; ++groupId) {
    for (item = 0; item < block; ++item) {
      getcontext(&contexts[item]);
      contexts[item].uc_stack = {stacks[item], 0, sizeof stacks[item]};
      contexts[item].uc_link = &scheduler;
      ended[item] = false;
      makecontext(
          &contexts[item], [] { running(input, output), ended[item] = true; },
          0);
    }
    for (u32 left = block; left > 0;)
      for (item = 0; item < block; ++item)
        if (!ended[item]) {
          swapcontext(&scheduler, &contexts[item]);
          left -= ended[item];
        }
  }
}

#endif

inline u32 id() { return group() * block + local(); }

template <typename T>
T as(u64 bits) {
  T value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

/// The work-item's input number `slot`, which may be any bits.
template <typename T = u32>
T get(const u32 *in, u32 slot) {
  u32 at = (slot * items + id()) % 4096;
  return as<T>(in[at] | u64(in[at ^ 1]) << 32);
}
/// An input that is the same for the whole workgroup, so goes to the scalar
/// unit.
template <typename T = u32>
T uniform(const u32 *in, u32 slot) {
  u32 at = 2 * (slot * groups + group());
  return as<T>(in[at] | u64(in[at + 1]) << 32);
}
/// Between -128 and 128.
template <typename T = f32>
T tame(const u32 *in, u32 slot) {
  return T(f32(i16(get(in, slot))) / 256);
}

/// Appends results to the work-item's outputs, and folds in those that do not
/// fit. NaNs are made alike, since their payloads differ between machines.
struct Results {
  template <typename T>
  Results &operator<<(T value) {
    u64 bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    if constexpr (__is_floating_point(T))
      bits = value == value ? bits : 1;
    add(bits);
    if (sizeof value > 4)
      add(bits >> 32);
    return *this;
  }
  void add(u32 word) {
    u32 &place = out[slot % 32 * items + id()];
    place = slot++ < 32 ? word : place * 31 + word;
  }

  u32 *out;
  u32 slot = 0;
};

template <typename T>
T min(T a, T b) {
  return a < b ? a : b;
}
template <typename T>
T max(T a, T b) {
  return a > b ? a : b;
}
/// The sign of a zero from fmin or fmax, and what they make of a signalling
/// NaN, are left open by C.
template <typename T>
T smaller(T a, T b) {
  return __builtin_elementwise_minimumnum(a, b) + T(0);
}
template <typename T>
T larger(T a, T b) {
  return __builtin_elementwise_maximumnum(a, b) + T(0);
}
/// Not 0 or -1.
template <typename T>
T divisor(T value) {
  return T(value + 1) == 0 || value == 0 ? 3 : value;
}
/// Converts a float that may be out of range.
template <typename To, typename From>
To toInteger(From value) {
  constexpr f64 limit = f64(1ULL << (8 * sizeof(To) - 2));
  return f64(value) < limit && f64(value) > (To(-1) < 0 ? -limit : -1)
             ? To(value)
             : 7;
}
