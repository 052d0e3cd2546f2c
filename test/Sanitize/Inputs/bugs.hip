// Each kernel has one bug, which -DMENDED cures. A comment gives its launch.
// Others give the kind of its finding, on each line that the finding names.

#include "kernel.h"

#ifdef MENDED
#define EITHER(wrong, right) right
#else
#define EITHER(wrong, right) wrong
#endif
#define MISSING(...) EITHER(, __VA_ARGS__)
#define SYNC MISSING(__syncthreads())
#define FENCE MISSING(__threadfence())

KERNEL(reads_from_earlier_wave) { // 1 x 256
  __shared__ int s[256];
  s[T] = T; // race
  SYNC;
  out[T] = s[T >= 64 ? T - 64 : T]; // race
}

KERNEL(reads_from_later_wave) { // 1 x 256
  __shared__ int s[256];
  s[T] = T; // race
  SYNC;
  out[T] = s[255 - T]; // race
}

KERNEL(refills_tile_early) { // 1 x 256
  __shared__ int s[256];
  int sum = 0;
  for (int round = 0; round < n; ++round) {
    s[T] = round; // race
    __syncthreads();
    sum += s[T & 63]; // race
    SYNC;
  }
  out[T] = sum;
}

KERNEL(adds_without_atomic) { // 64 x 64
  if (T == 0)
    EITHER(*out += 1, atomicAdd(out, 1)); // race
}

KERNEL(takes_maximum_of_unwritten) { // 1 x 64
  __shared__ float s[64];
  if (T < EITHER(n, 64))
    s[T] = -1.0f - T;
  __syncthreads();
  float most = -1e30f;
  for (int i = 0; i < 64; ++i)
    most = fmaxf(most, s[i]); // uninitialized
  if (T == 0)
    *out = __float_as_int(most); // uninitialized
}

KERNEL(writes_past_buffer) { // 1 x 64
  if (T < EITHER(n + 1, n))
    flags[4096 - n + T] = 1; // out-of-bounds
}

KERNEL(reads_into_next_array) { // 1 x 64
  __shared__ int a[64], b[64];
  a[T] = 1;
  b[T] = 2;
  __syncthreads();
  out[T] = a[EITHER(T + 1, (T + 1) % 64)] * 10 + b[63 - T]; // out-of-bounds
}

KERNEL(half_reaches_barrier) { // 1 x 128
  __shared__ int s[128];
  s[T] = T;
  SYNC;
  if (T < 64) {
    EITHER(__syncthreads(), ); // barrier
    out[T] = s[T + 64];
  }
}

KERNEL(adds_to_fresh_memory) {      // 4 x 64
  atomicAdd(EITHER(fresh, out), 1); // uninitialized
}

KERNEL(reduces_without_barrier) { // 2 x 256
  __shared__ int s[256];
  s[T] = T;
  __syncthreads();
  for (int step = blockDim.x / 2; step > 0; step /= 2) {
    if (T < step)
      s[T] += s[T + step]; // race
    SYNC;
  }
  if (T == 0)
    out[G] = s[0];
}

KERNEL(scans_in_place) { // 1 x 256
  __shared__ int s[256];
  s[T] = T + 1;
  __syncthreads();
  for (int step = 1; step < blockDim.x; step *= 2) {
    int before = T >= step ? s[T - step] : 0; // race
    SYNC;
    s[T] += before; // race
    __syncthreads();
  }
  out[T] = s[T];
}

KERNEL(transposes_halves) { // 1 x 256
  __shared__ short s[16][17];
  s[T / 16][T % 16] = T; // race
  SYNC;
  out[T] = s[T % 16][T / 16]; // race
}

KERNEL(stores_to_one_byte) { // 1 x 256
  __shared__ char s[4];
  s[EITHER(n & 3, T / 64)] = T / 64; // race
  __syncthreads();
  out[T] = s[n & 3];
}

KERNEL(counts_before_clearing) { // 1 x 256
  __shared__ int bins[64];
  if (T < 64)
    bins[T] = 0; // race
  SYNC;
  atomicAdd(&bins[T * n % 64], 1); // race
  __syncthreads();
  out[T] = bins[T % 64];
}

KERNEL(reads_bins_early) { // 1 x 256
  __shared__ int bins[64];
  if (T < 64)
    bins[T] = 0;
  __syncthreads();
  atomicAdd(&bins[T * n % 64], 1); // race
  SYNC;
  out[T] = bins[T % 64]; // race
}

KERNEL(reads_vote_early) { // 1 x 256
  __shared__ int found;
  if (T == 0)
    found = 0;
  __syncthreads();
  if (T % 64 == n && T < 128)
    found = 1; // race
  SYNC;
  out[T] = *(volatile int *)&found; // race
}

KERNEL(shares_through_global_memory) { // 1 x 256
  flags[T] = T + 1;                    // race
  SYNC;
  out[T] = flags[255 - T]; // race
}

KERNEL(smooths_in_place) { // 4 x 64
  int i = G * 64 + T;
  int mean = (flags[i] + flags[i + 64] + n) / 2; // race
  EITHER(flags, out)[i] = mean;                  // race
}

KERNEL(forgets_workgroup_in_index) { // 4 x 64
  out[EITHER(T, G * 64 + T)] = G;    // race
}

KERNEL(clears_sum_in_same_launch) { // 8 x 64
  if (EITHER(G == 0 && T == 0, false))
    *out = n;        // race
  atomicAdd(out, T); // race
}

KERNEL(locks_without_fences) { // 8 x 64
  if (T != 0)
    return;
  while (atomicCAS(flags, 0, 1) != 0)
    ;
  FENCE;
  out[n] += G + 1; // race
  FENCE;
  atomicExch(flags, 0);
}

KERNEL(locks_without_acquiring) { // 8 x 64
  if (T != 0)
    return;
  while (atomicCAS(flags, 0, 1) != 0)
    ;
  FENCE;
  out[n] += G + 1; // race
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
  atomicExch(flags, 0);
}

KERNEL(unlocks_early) { // 8 x 64
  if (T != 0)
    return;
  while (atomicCAS(flags, 0, 1) != 0)
    ;
  __threadfence();
  EITHER(atomicExch(flags, 0), );
  out[n] += G + 1; // race
  __threadfence();
  MISSING(atomicExch(flags, 0));
}

// The workgroup that waits is the one that starts first.
KERNEL(hands_over_without_release) { // 2 x 64
  if (T != 0)
    return;
  if (G == 1) {
    out[1] = n; // race
    __hip_atomic_store(flags, 1, EITHER(__ATOMIC_RELAXED, __ATOMIC_RELEASE),
                       AGENT);
  } else {
    while (!__hip_atomic_load(flags, __ATOMIC_ACQUIRE, AGENT))
      ;
    out[0] = out[1]; // race
  }
}

KERNEL(last_workgroup_sums_without_fence) { // 16 x 64
  __shared__ bool isLast;
  if (T == 0) {
    out[1 + G] = G + n; // race
    FENCE;
    isLast = atomicAdd(flags, 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (!isLast)
    return;
  __threadfence();
  if (T < gridDim.x)
    atomicAdd(out, out[1 + T]); // race
  if (T == 0)
    *flags = 0;
}

KERNEL(hands_over_in_lds_early) { // 1 x 128
  __shared__ int s[64], ready;
  if (T == 0)
    ready = 0;
  __syncthreads();
  if (T == 64) {
    MISSING(s[n] = n);
    __hip_atomic_store(&ready, 1, __ATOMIC_RELEASE, WORKGROUP);
    EITHER(s[n] = n, ); // race
  } else if (T == 0) {
    while (!__hip_atomic_load(&ready, __ATOMIC_ACQUIRE, WORKGROUP))
      ;
    *out = s[flags[0] + n]; // race
  }
}

KERNEL(branches_on_unwritten) { // 1 x 64
  __shared__ int s[64];
  if (T < EITHER(n, 64))
    s[T] = T;
  __syncthreads();
  if (s[63 - T] == 12345) // uninitialized
    atomicAdd(out, 1);
}

KERNEL(indexes_with_unwritten) { // 1 x 64
  __shared__ int s[64];
  if (T < EITHER(n, 64))
    s[T] = T;
  __syncthreads();
  int index = s[63 - T] & 63; // uninitialized
  out[index] = 1;             // uninitialized
}

KERNEL(accumulates_into_fresh_memory) { // 1 x 64
  MISSING(fresh[T] = 0);
  fresh[T] += n; // uninitialized
}

KERNEL(counts_in_uncleared_bins) { // 1 x 64
  __shared__ int bins[64];
  MISSING(bins[T] = 0);
  __syncthreads();
  atomicAdd(&bins[T * n % 64], 1); // uninitialized
  __syncthreads();
  out[T] = bins[T * n % 64];
}

KERNEL(reads_unwritten_stack) { // 1 x 64
  int own[300];
  for (int i = 0; i < EITHER(n, 20 * n); ++i)
    own[i] = i * T;
  int value = own[flags[T] + T]; // uninitialized
  out[T] = value;                // uninitialized
}

KERNEL(shuffles_unwritten) { // 1 x 64
  __shared__ int s[64];
  if (T % 32 < n)
    s[T] = T;
  __syncthreads();
  int own = s[T ^ flags[T]];                  // uninitialized
  out[T] = __shfl(own, EITHER(n, n - 1), 32); // uninitialized
}

KERNEL(copies_unwritten_between_arrays) { // 1 x 64
  __shared__ int a[64], b[64];
  if (T < EITHER(n, 64))
    a[T] = T;
  __syncthreads();
  b[T] = a[63 - T] + 1; // uninitialized
  __syncthreads();
  out[T] = b[(T + 1) % 64]; // uninitialized
}

KERNEL(reads_unwritten_byte) { // 1 x 64
  __shared__ unsigned char s[128];
  s[2 * T] = T;
  __syncthreads();
  out[T] = s[2 * (63 - T) + EITHER(n - 9, n - 10)]; // uninitialized
}

KERNEL(skips_barrier_before_another) { // 1 x 256
  __shared__ int s[256];
  if (T < EITHER(128, 256))
    __syncthreads(); // barrier
  s[T] = T;
  __syncthreads();
  out[T] = s[T ^ 1];
}

KERNEL(loops_unevenly_round_barrier) { // 1 x 128
  for (int i = EITHER(T, 0); i < n * 19; i += 128) {
    out[i + EITHER(0, T)] += 1;
    __syncthreads(); // barrier
  }
}

KERNEL(returns_before_barrier) { // 1 x 256
  __shared__ int s[256];
  if (EITHER(T >= 128, false))
    return;
  s[T] = T;
  __syncthreads(); // barrier
  out[T] = s[T ^ 64];
}

KERNEL(waits_at_two_barriers) { // 1 x 128
  if (T < EITHER(64, 128)) {
    out[T] = 1;
    __syncthreads(); // barrier
    out[T + 128] = 2;
  } else {
    atomicAdd(flags, 1);
    __syncthreads(); // barrier
    atomicAdd(flags, 2);
  }
}

KERNEL(writes_into_next_array) { // 1 x 64
  __shared__ int a[64], b[64];
  a[T] = b[T] = T;
  __syncthreads();
  if (T == 0)
    a[EITHER(54, 53) + n] = 7; // out-of-bounds
  __syncthreads();
  out[T] = a[63 - T] + b[63 - T];
}

KERNEL(reads_before_array) { // 1 x 64
  __shared__ int a[64], b[64];
  a[T] = b[T] = T;
  __syncthreads();
  out[T] = a[63 - T];
  out[T + 64] = b[EITHER(T - 1, max(T - 1, 0))]; // out-of-bounds
}
