// Right code that looks wrong. A comment gives each kernel's launch.

#include "kernel.h"

KERNEL(all_store_one_value) { // 4 x 256
  __shared__ short s[256];
  s[T % 32] = n;
  out[0] = n;
  flags[G * 256 + T] = s[(T + 1) % 32];
}

KERNEL(adds_by_compare_and_swap) { // 4 x 256
  __shared__ int most;
  if (T == 0)
    most = 0;
  __syncthreads();
  for (int *place : {&most, out}) {
    int seen = *place, expected;
    do {
      expected = seen;
      seen = atomicCAS(place, expected, max(expected, T) + 1);
    } while (seen != expected);
  }
}

KERNEL(adds_floats) { // 4 x 256
  atomicAdd((float *)out + T % 3, 0.5f);
  atomicAdd((double *)flags, 0.5);
}

KERNEL(adds_to_bytes) { // 2 x 128
  char *bytes = (char *)fresh + 4 * G;
  if (T == 0)
    bytes[1] = 0;
  __syncthreads();
  __hip_atomic_fetch_add(bytes + 1, 1, __ATOMIC_RELAXED, AGENT);
}

KERNEL(locks_for_whole_workgroup) { // 6 x 256
  if (T == 0)
    while (__hip_atomic_exchange(flags, 1, __ATOMIC_ACQUIRE, AGENT))
      __builtin_amdgcn_s_sleep(1);
  __syncthreads();
  out[(T + 64 * G) % 256] += G;
  __syncthreads();
  if (T == 0)
    __hip_atomic_store(flags, 0, __ATOMIC_RELEASE, AGENT);
}

KERNEL(locks_in_lds) { // 1 x 256
  __shared__ int lock, sum;
  if (T == 0)
    lock = sum = 0;
  __syncthreads();
  if (T % 64 == 0) {
    while (atomicCAS(&lock, 0, 1))
      ;
    __threadfence_block();
    sum += T;
    __threadfence_block();
    atomicExch(&lock, 0);
  }
  __syncthreads();
  out[T] = sum;
}

KERNEL(takes_tickets) { // 8 x 128
  if (T % 64 != 0)
    return;
  int ticket = atomicAdd(flags, 1);
  while (atomicAdd(flags + 1, 0) != ticket)
    ;
  __threadfence();
  out[0] = out[0] * 3 + G;
  __threadfence();
  atomicAdd(flags + 1, 1);
}

KERNEL(polls_volatile_flags) { // 100 x 64
  volatile int *ready = flags;
  if (T != 0)
    return;
  while (G > 0 && !ready[G - 1])
    ;
  __threadfence();
  out[G + 1] = out[G] + n;
  __threadfence();
  ready[G] = 1;
}

KERNEL(hands_over_between_waves) { // 2 x 128
  if (T == 64) {
    out[G] = n;
    __hip_atomic_store(flags + G, 1, __ATOMIC_RELEASE, WORKGROUP);
  } else if (T == 0) {
    while (!__hip_atomic_load(flags + G, __ATOMIC_ACQUIRE, WORKGROUP))
      ;
    out[G] += 1;
  }
}

KERNEL(meets_all_workgroups) { // 8 x 128
  out[G * 128 + T] = T;
  __threadfence();
  __syncthreads();
  if (T == 0) {
    atomicAdd(flags, 1);
    while (__hip_atomic_load(flags, __ATOMIC_ACQUIRE, AGENT) < gridDim.x)
      ;
  }
  __syncthreads();
  fresh[G * 128 + T] = out[(G + 1) % gridDim.x * 128 + 127 - T];
}

KERNEL(staggers_waves) { // 1 x 256
  if (T >= 128)
    __builtin_amdgcn_s_barrier();
  for (int round = 0; round < n; ++round) {
    out[T] += round;
    __syncthreads();
  }
  if (T < 128)
    __builtin_amdgcn_s_barrier();
}

KERNEL(selects_what_was_written) { // 1 x 64
  __shared__ int s[64];
  if (T < n)
    s[T] = T;
  __syncthreads();
  int early = s[63 - T];
  out[T] = 63 - T < n ? early : 0;
  out[64 + T] = early & (63 - T < n ? ~0 : flags[T]);
  out[128 + T] = __shfl(early, warpSize - 1) * (T >= 64 - warpSize);
}

KERNEL(uses_half_of_wide_load) { // 1 x 64
  __shared__ unsigned s[64];
  ((unsigned char *)s)[4 * T + 1] = T;
  __syncthreads();
  out[T] = s[63 - T] >> 8 & 0xff;
}

struct Padded {
  char tag;
  int value;
};

KERNEL(copies_padding) { // 1 x 64
  __shared__ Padded s[64];
  s[T].tag = T;
  s[T].value = n;
  __syncthreads();
  ((Padded *)fresh)[T] = s[63 - T];
  __syncthreads();
  out[T] = ((Padded *)fresh)[63 - T].tag;
}

KERNEL(swaps_two_arrays) { // 1 x 128
  __shared__ int a[128], b[128];
  int *from = a, *to = b;
  a[T] = b[T] = T;
  for (int round = 0; round < n; ++round) {
    __syncthreads();
    to[T] = from[127 - T] + 1;
    int *next = to;
    to = from;
    from = next;
  }
  out[T] = (T % 2 ? a : b)[T];
}

KERNEL(prints_and_allocates) { // 2 x 128
  auto *own = (int *)malloc(sizeof(int));
  *own = T;
  if (T == n)
    printf("%d\n", *own);
  free(own);
}
