// Kernels that hold every kind of address: calls, direct and through a table,
// constants, variables with and without a GOT entry, and pointers in data.

#define KERNEL                                                                 \
  extern "C" [[clang::amdgpu_kernel, gnu::visibility("protected")]] void
#define GLOBAL [[clang::address_space(1)]]
#define THREAD static_cast<int>(__builtin_amdgcn_workitem_id_x())

[[gnu::visibility("protected")]] int counter = 100;
[[gnu::visibility("default")]] int viaGot[4] = {11, 22, 33, 44};
[[gnu::visibility("protected")]] int zeroed[64];
[[gnu::visibility("protected")]] int *pointer = &viaGot[2];
static const int primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};

[[gnu::noinline]] static int scaled(int x) {
  return x * 0x1234 + primes[x & 7];
}
[[gnu::noinline]] static int nested(int x) {
  return scaled(x + 1) ^ viaGot[x & 3];
}
[[gnu::noinline]] static int negated(int x) { return 0x4321 - x; }
[[gnu::noinline]] static int squared(int x) { return x * x; }
static int (*const table[2])(int) = {negated, squared};

KERNEL everything(int GLOBAL *out, int rounds) {
  int value = THREAD;
  for (int round = 0; round < rounds; ++round) {
    if ((value + round) & 1)
      value = nested(value & 0xff) + "kiln-text"[value & 7];
    else
      value += table[round >> 1 & 1](value & 0xff) + *pointer;
  }
  zeroed[THREAD] += value;
  out[THREAD] = zeroed[THREAD] + counter;
}

KERNEL first(int GLOBAL *out) {
  out[THREAD] = scaled(THREAD) + counter + 0x777;
}

KERNEL second(int GLOBAL *out) { out[THREAD] = scaled(THREAD) - counter; }
