// Kernels whose results are the same on every machine.
#include "lanes.h"

template <typename T>
void integers(Results out, T a, T b, T c) {
  constexpr u32 last = 8 * sizeof(T) - 1;
  out << T(a + b) << T(a - b) << T(a * b + c) << T(a / divisor(b))
      << T(a % divisor(c)) << T(a / 7) << T(a << (b & last))
      << T(a >> (c & last)) << min(a, b) << max(min(a, b), c)
      << T((a & b) | (~a & c)) << T(~(a ^ b)) << T(a < b ? c : a)
      << u32(a >= c);
}
template <typename T>
void perItem(const u32 *in, u32 *out) {
  integers({out}, get<T>(in, 0), get<T>(in, 1), get<T>(in, 2));
}
KERNEL(signed8) { perItem<i8>(in, out); }
KERNEL(unsigned16) { perItem<u16>(in, out); }
KERNEL(signed16) { perItem<i16>(in, out); }
KERNEL(unsigned32) { perItem<u32>(in, out); }
KERNEL(signed32) { perItem<i32>(in, out); }
KERNEL(signed64) { perItem<i64>(in, out); }

KERNEL(scalarUnit) {
  Results results{out};
  for (u32 round = 0; round < 24; ++round) {
    u32 a = uniform(in, round), b = uniform(in, round + 40);
    u64 c = uniform<u64>(in, round + 80);
    results << (c + a) << (c - b) << (c * c >> (a & 63)) << (i64(c) >> (b & 63))
            << a / divisor(b) << min<i32>(a, b) << max(a, b)
            << __builtin_popcountll(c) << __builtin_clzg(c, 64)
            << __builtin_ctzg(a, 32) << __builtin_bitreverse32(a) << i32(i8(b))
            << (a >> 7 & 0x1ff) << (i32(a << 9) >> 20) << (a & ~b)
            << (a * 4 + b) << (c == a ? a : b | 1 << (a & 31))
            << u32(i64(i32(a)) * i32(b) >> 32) << (u16(a) | b << 16)
            << (i32(a) < 0 ? -a : a);
  }
}

KERNEL(bitTricks) {
  u32 a = get(in, 0), b = get(in, 1);
  u64 c = get<u64>(in, 2);
  Results{out} << __builtin_popcountll(c) << __builtin_clzg(a, 32)
               << __builtin_ctzg(c, 64) << __builtin_bitreverse64(c)
               << __builtin_bswap32(a) << __builtin_bswap16(b)
               << __builtin_rotateleft32(a, b) << __builtin_rotateright64(c, a)
               << __builtin_clrsb(a) << (a >> (b & 15) & ((1 << (b >> 28)) - 1))
               << (a & 0xffffff) * (b & 0xffffff)
               << (i32(a << 8) >> 8) * i64(i32(b << 8) >> 8)
               << ((a & 0xff00ff) | (b >> 8 & 0xff00) | b << 24)
               << (max(a, b) - min(a, b) + u32(c));
}

KERNEL(overflow) {
  u32 a = get(in, 0), b = get(in, 1), sum;
  i64 c = get<i64>(in, 2), product;
  unsigned __int128 wide = (unsigned __int128)c * get<u64>(in, 3) + a;
  Results{out} << __builtin_add_overflow(a, b, &sum) << sum
               << __builtin_mul_overflow(c, i64(i32(b)), &product) << product
               << __builtin_elementwise_add_sat(a, b)
               << __builtin_elementwise_sub_sat(a, b)
               << __builtin_elementwise_add_sat(i32(a), i32(b))
               << __builtin_elementwise_sub_sat(i32(a), i32(b)) << u64(wide)
               << u64(wide >> 64);
}

template <typename T>
void floats(const u32 *in, u32 *out) {
  Results results{out};
  for (u32 round = 0; round < 2; ++round) {
    auto next = [&](u32 slot) {
      return round ? tame<T>(in, slot) : get<T>(in, slot);
    };
    T a = next(0), b = next(1), c = next(2);
    results << T(a + b) << T(-a * b) << T(__builtin_elementwise_abs(a) - c)
            << __builtin_elementwise_fma(a, b, T(-c)) << smaller(a, b)
            << larger(smaller(a, b), c) << __builtin_elementwise_floor(a)
            << __builtin_elementwise_ceil(b) << __builtin_elementwise_trunc(c)
            << __builtin_elementwise_rint(a)
            << __builtin_elementwise_copysign(a, b)
            << smaller(larger(T(a * b), T(0)), T(1))
            << u32((a < b) | (a >= c) << 1 | (b != c) << 2 | !(a > c) << 3 |
                   (a == b) << 4)
            << u32(__builtin_isnormal(a) | __builtin_isinf(b) << 1 |
                   __builtin_issubnormal(c) << 2);
  }
}
KERNEL(halves) { floats<f16>(in, out); }
KERNEL(singles) { floats<f32>(in, out); }
KERNEL(doubles) { floats<f64>(in, out); }

KERNEL(division) {
  Results results{out};
  for (u32 slot = 0; slot < 15; ++slot)
    results << get<f32>(in, slot) / get<f32>(in, slot + 1)
            << get<f64>(in, slot) / get<f64>(in, slot + 1)
            << f16(get<f16>(in, slot) / get<f16>(in, slot + 1));
}

KERNEL(roots) {
  int exponent = 0;
  f32 a = get<f32>(in, 0);
  f64 b = get<f64>(in, 1);
  Results{out} << __builtin_sqrtf(a) << __builtin_sqrt(b)
               << __builtin_ldexpf(a, i8(get(in, 2)))
               << __builtin_ldexp(b, i16(get(in, 3)) / 16)
               << __builtin_roundf(a)
               << __builtin_frexp(tame<f64>(in, 4), &exponent) << exponent;
}

KERNEL(conversions) {
  u32 a = get(in, 0);
  u64 b = get<u64>(in, 1);
  f32 c = get<f32>(in, 2);
  f64 d = get<f64>(in, 3);
  Results{out} << f32(a) << f32(i32(a)) << f64(a) << f32(b) << f64(i64(b))
               << f32(u8(a >> 8)) << f16(i16(a)) << f16(c)
               << f16(tame(in, 4) / 4096) << f32(d) << f64(c)
               << f32(get<f16>(in, 5)) << toInteger<i32>(c) << toInteger<u64>(c)
               << toInteger<i64>(d) << toInteger<u32>(d)
               << toInteger<i16>(get<f16>(in, 6));
}

KERNEL(packedHalves) {
  using Pair = Vector<f16, 2>;
  Pair a = get<Pair>(in, 0), b = {tame<f16>(in, 1), tame<f16>(in, 2)};
  Pair c = __builtin_elementwise_fma(a.yx, -b, b.xx) * Pair{2, 0.25} + a;
  Results{out} << f16(c.x) << f16(c.y) << __builtin_fmaf(a.y, b.x, tame(in, 3));
}

KERNEL(packedIntegers) {
  using Shorts = Vector<i16, 4>;
  using Bytes = Vector<u8, 8>;
  Shorts a = get<Shorts>(in, 0), b = get<Shorts>(in, 1);
  Bytes c = get<Bytes>(in, 2);
  Results{out} << (a * b.yxwz - b) << (a >> (b & 15))
               << (a + Shorts{1, -2, 300, 4}) << __builtin_elementwise_max(a, b)
               << __builtin_elementwise_add_sat(a, b) << (c * c.s76543210 + c)
               << __builtin_convertvector(c.hi, Shorts);
}

KERNEL(packedSingles) {
  using Quad = Vector<f32, 4>;
  Quad a = {tame(in, 0), tame(in, 1), tame(in, 2), tame(in, 3)};
  Quad b = __builtin_elementwise_fma(a, -a.wzyx, a.yyzz) * 2 +
           f32(i8(uniform(in, 0)));
  Results{out} << f32(b.x) << f32(b.y) << f32(b.z) << f32(b.w);
}

KERNEL(dotProducts) {
  u32 a = get(in, 0), b = get(in, 1), plain = get(in, 2);
  i32 withSign = plain;
  for (u32 shift = 0; shift < 32; shift += 8) {
    plain += u8(a >> shift) * u8(b >> shift);
    withSign += i8(a >> shift) * i8(b >> shift);
  }
  Results{out} << plain << withSign;
}

KERNEL(collatz) {
  u32 steps = 0;
  for (u64 n = get(in, 0) % 200 + 1; n != 1; ++steps)
    n = n % 2 ? 3 * n + 1 : n / 2;
  Results{out} << steps;
}

KERNEL(mandelbrot) {
  f32 x = 0, y = 0, cx = f32(id() % 16) / 6 - 2, cy = f32(id() / 16) / 8 - 1;
  u32 steps = 0;
  for (; steps < 40 && x * x + y * y < 4; ++steps) {
    f32 next = x * x - y * y + cx;
    y = 2 * x * y + cy, x = next;
  }
  Results{out} << steps << x;
}

KERNEL(interpreter) {
  u32 value = id();
  for (u32 step = 0; step < 12; ++step) {
    u32 word = get(in, step);
    switch (word % 7) {
    case 0:
      value += word;
      break;
    case 1:
      value ^= value << 5;
      continue;
    case 2:
      value = in[value % 4096];
      break;
    case 3:
      if (value & 1)
        goto done;
    case 4:
      value *= 3;
      break;
    default:
      --value;
    }
    value = ~value;
  }
done:
  Results{out} << value;
}

KERNEL(privateSort) {
  u16 values[12];
  for (u32 count = 0; count < 12; ++count) {
    u32 at = count;
    for (u16 next = get(in, count);
         values[at] = next, at > 0 && values[at - 1] > next; --at)
      values[at] = values[at - 1];
  }
  Results{out} << values[0] << values[id() % 12] << values[11];
}

KERNEL(indexedRegisters) {
  Vector<u32, 16> values;
  for (u32 index = 0; index < 16; ++index)
    values[index] = get(in, index);
  values[uniform(in, 0) % 16] = 5;
  values[get(in, 3) % 16] += 9;
  Vector<u32, 16> same =
      *reinterpret_cast<const Vector<u32, 16> *>(in + 16 * group());
  Results{out} << values[uniform(in, 1) % 16] << values[id() % 16]
               << same[uniform(in, 2) % 16];
}

KERNEL(reduction) {
  SHARED u64 sums[block];
  sums[local()] = get<u64>(in, 0);
  for (u32 half = block / 2; barrier(), half > 0; half /= 2)
    if (local() < half)
      sums[local()] += sums[local() + half];
  Results{out} << u64(sums[0]);
}

KERNEL(prefixSums) {
  SHARED u32 sums[2][block];
  u32 side = 0;
  sums[0][local()] = get(in, 0);
  for (u32 step = 1; barrier(), step < block; step *= 2, side ^= 1)
    sums[side ^ 1][local()] =
        sums[side][local()] +
        (local() >= step ? sums[side][local() - step] : 0);
  Results{out} << u32(sums[side][local()]);
}

KERNEL(tiledProduct) {
  SHARED f32 a[8][17], b[16][16];
  u32 row = local() / 16, column = local() % 16;
  a[row][column] = tame(in, 0);
  b[row][column] = tame(in, 1);
  b[row + 8][column] = tame(in, 2);
  barrier();
  f32 sum = 0;
  for (u32 k = 0; k < 16; ++k)
    sum = __builtin_fmaf(a[row][k], b[k][column], sum);
  Results{out} << sum;
}

KERNEL(narrowShared) {
  SHARED i8 bytes[block];
  SHARED u16 shorts[block];
  u32 word = get(in, 0), other = local() * 37 % block;
  bytes[local()] = word >> 16;
  shorts[local()] = word >> 16;
  barrier();
  Results{out} << i32(bytes[other])
               << Vector<u16, 2>{shorts[other], shorts[local() ^ 1]}
               << Vector<i16, 2>{bytes[other ^ 1], bytes[other ^ 2]};
}

KERNEL(bitonicSort) {
  SHARED i32 keys[block];
  keys[local()] = get(in, 0);
  for (u32 size = 2; size <= block; size *= 2)
    for (u32 step = size / 2; step > 0; step /= 2) {
      barrier();
      i32 mine = keys[local()], other = keys[local() ^ step];
      barrier();
      keys[local()] = !(local() & size) == !(local() & step) ? min(mine, other)
                                                             : max(mine, other);
    }
  Results{out} << i32(keys[local()]);
}

KERNEL(waveOperations) {
  u32 sum = get(in, 0);
  for (u32 step = 1; step < 32; step *= 2)
    sum += shuffle(sum, local() ^ step);
  Results{out} << sum << ballot(get(in, 1) & 4) << shuffle(id(), get(in, 2));
}

template <typename Word, typename Wide, typename Real>
void atomics(Word *words, Wide *wides, Real *real, u32 value) {
  __atomic_fetch_add(&words[value % 8], 1, __ATOMIC_RELAXED);
  __atomic_fetch_add(&words[8], value, __ATOMIC_SEQ_CST);
  __atomic_fetch_max(&words[9], value / 3, __ATOMIC_RELAXED);
  __atomic_fetch_xor(&words[10], value, __ATOMIC_RELAXED);
  __atomic_fetch_sub(&wides[0], u64(value) << 9, __ATOMIC_RELAXED);
  __atomic_fetch_min(&wides[1], i32(value) * 5LL, __ATOMIC_RELAXED);
  __atomic_fetch_add(real, f32(value % 64), __ATOMIC_RELAXED);
  for (u32 old = 0;
       !__atomic_compare_exchange_n(&words[11], &old, old * 3 + 1, false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED);)
    ;
}
KERNEL(globalAtomics) {
  atomics(out, reinterpret_cast<i64 *>(out + 16),
          reinterpret_cast<f32 *>(out + 20), get(in, 0));
  out[items + __atomic_fetch_add(out + 21, 1, __ATOMIC_RELAXED)] = 1;
}
KERNEL(sharedAtomics) {
  SHARED u32 words[block];
  SHARED i64 wides[2];
  SHARED f32 real;
  words[local()] = wides[local() % 2] = real = 0;
  barrier();
  atomics(words, wides, &real, get(in, 0));
  barrier();
  Results{out} << u32(words[local()]) << i64(wides[local() % 2]) << f32(real);
}

KERNEL(waitsForEarlierGroup) {
  if (local() > 0)
    return;
  while (__atomic_load_n(out, __ATOMIC_ACQUIRE) != group())
    ;
  out[1] = out[1] * 7 + in[group()];
  __atomic_store_n(out, group() + 1, __ATOMIC_RELEASE);
}

[[gnu::noinline]] static u32 fibonacci(u32 n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
KERNEL(recursion) { Results{out} << fibonacci(id() % 8); }

struct Large {
  u64 words[9];
};
[[gnu::noinline]] static Large rotate(Large large, u32 by) {
  Large result;
  for (u32 index = 0; index < 9; ++index)
    result.words[(index + by) % 9] = large.words[index];
  return result;
}
KERNEL(largeArguments) {
  Large large = rotate(reinterpret_cast<const Large *>(in)[local()], id());
  Results{out} << large.words[0] << large.words[8];
}

static u32 twice(u32 x) { return 2 * x; }
static u32 invert(u32 x) { return ~x; }
u32 (*functions[])(u32) = {twice, invert,
                           [](u32 x) { return fibonacci(x % 5); }};
KERNEL(functionPointers) { Results{out} << functions[id() % 3](get(in, 0)); }

const u8 primes[] = {2, 3, 5, 7, 11, 13, 17};
const char *names[] = {"zero", "one", "three"};
u32 table[items] = {4, 5, 6}, *intoTable = &table[1], zeroed[items];
KERNEL(variables) {
  zeroed[id()] += table[id()] + intoTable[1];
  Results{out} << primes[id() % 7] << primes[6 - group()] << names[id() % 3][2]
               << zeroed[id()];
}

[[gnu::noinline]] static void increase(u64 *anywhere, u32 by) {
  *anywhere += by;
}
KERNEL(flatPointers) {
  SHARED u64 shared[block];
  u64 own[2] = {1, 2};
  shared[local()] = 3;
  u64 *choices[] = {(u64 *)&shared[local()], &own[id() % 2],
                    reinterpret_cast<u64 *>(out) + 8 * items + id()};
  increase(choices[get(in, 0) % 3], get(in, 1));
  Results{out} << u64(shared[local()]) << own[0] << own[1];
}

KERNEL(unalignedCopies) {
  u8 bytes[29];
  __builtin_memcpy(bytes, reinterpret_cast<const u8 *>(in) + 3 * id() + 1,
                   sizeof bytes);
  __builtin_memcpy(reinterpret_cast<u8 *>(out) + 13 * id(), bytes + id() % 16,
                   13);
}

KERNEL(wideAccesses) {
  using Quad = Vector<u32, 4>;
  SHARED Quad shared[block];
  shared[local()] = reinterpret_cast<const Quad *>(in)[id()];
  barrier();
  reinterpret_cast<Quad *>(out)[id()] =
      shared[block - 1 - local()].wzyx + shared[local() / 2];
}

KERNEL(manyLoadsInFlight) {
  u32 values[80], sum = 0;
#pragma unroll
  for (u32 index = 0; index < 80; ++index)
    values[index] = in[id() + 47 * index];
#pragma unroll
  for (u32 index = 0; index < 80; ++index)
    sum = sum * values[79 - index] + values[index];
  Results{out} << sum;
}

KERNEL(crc) {
  u32 crc = ~0U;
  for (const u8 *byte = reinterpret_cast<const u8 *>(in) + id(),
                *end = byte + id() % 9;
       byte < end; ++byte) {
    crc ^= *byte;
    for (u32 bit = 0; bit < 8; ++bit)
      crc = crc >> 1 ^ (0xedb88320 & -(crc & 1));
  }
  Results{out} << ~crc;
}

KERNEL(philox) {
  u32 a = id(), b = 0, c = get(in, 0), d = 0, key = uniform(in, 0);
  for (u32 round = 0; round < 10; ++round, key += 0x9e3779b9) {
    u64 first = u64(a) * 0xd2511f53, second = u64(c) * 0xcd9e8d57;
    a = second >> 32 ^ b ^ key, b = second, c = first >> 32 ^ d, d = first;
  }
  Results{out} << a << b << c << d;
}
