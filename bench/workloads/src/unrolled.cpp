// The kernels on which --fast-compile's limit for a long block is chosen.
#include "unrolling.h"

template <u32 N> BODY fourier(const u32 *in, u32 *out) {
  f32 x[2 * N];
  EACH(i, 2 * N) x[i] = input(in, i);
  EACH(level, __builtin_ctz(N)) EACH(pair, N / 2) {
    u32 span = 1 << level, k = pair % span, a = 2 * (pair / span * 2 * span + k), b = a + 2 * span;
    f32 c = 1 - f32(k) / span, s = f32(k) / (span + 1);
    f32 re = c * x[b] - s * x[b + 1], im = c * x[b + 1] + s * x[b];
    x[b] = x[a] - re, x[b + 1] = x[a + 1] - im, x[a] += re, x[a + 1] += im;
  }
  store(out, x);
}
KERNEL(fourier32) { fourier<32>(in, out); }
KERNEL(fourier64) { fourier<64>(in, out); }

KERNEL(sha256) {
  u32 w[64], s[8];
  EACH(i, 16) w[i] = get(in, i);
  EACH(i, 8) s[i] = uniform(in, i);
  EACH(i, 64) {
    if (i >= 16)
      w[i] = w[i - 16] + (rotate(w[i - 15], 7) ^ rotate(w[i - 15], 18) ^ w[i - 15] >> 3) + w[i - 7] +
             (rotate(w[i - 2], 17) ^ rotate(w[i - 2], 19) ^ w[i - 2] >> 10);
    u32 t = s[7] + (rotate(s[4], 6) ^ rotate(s[4], 11) ^ rotate(s[4], 25)) +
            ((s[4] & s[5]) ^ (~s[4] & s[6])) + 0x9e3779b9 * i + w[i];
    u32 u = (rotate(s[0], 2) ^ rotate(s[0], 13) ^ rotate(s[0], 22)) + ((s[0] & s[1]) ^ (s[2] & (s[0] ^ s[1])));
    EACH(j, 7) s[7 - j] = s[6 - j];
    s[4] += t, s[0] = t + u;
  }
  store(out, s);
}

KERNEL(sponge) {
  u64 a[25];
  EACH(i, 25) a[i] = get<u64>(in, i);
  EACH(round, 8) {
    u64 c[5] = {}, b[25];
    EACH(i, 25) c[i % 5] ^= a[i];
    EACH(i, 25) b[i * 7 % 25] = __builtin_rotateleft64(a[i] ^ c[(i + 4) % 5] ^ __builtin_rotateleft64(c[(i + 1) % 5], 1), i * 5);
    EACH(i, 25) a[i] = b[i] ^ (~b[i / 5 * 5 + (i + 1) % 5] & b[i / 5 * 5 + (i + 2) % 5]);
    a[0] ^= round;
  }
  store(out, a);
}

KERNEL(sortingNetwork) {
  u32 x[64];
  EACH(i, 64) x[i] = get(in, i % 16) * (2 * i + 1);
  EACH(size, 6) EACH(step, size + 1) EACH(i, 64) {
    u32 j = i ^ 1 << (size - step), low = min(x[i], x[j]), high = max(x[i], x[j]);
    if (j > i)
      x[i] = i >> (size + 1) & 1 ? high : low, x[j] = i >> (size + 1) & 1 ? low : high;
  }
  store(out, x);
}

template <typename T, u32 Tile, u32 Width> BODY convolution(const u32 *in, u32 *out) {
  constexpr u32 side = Tile + Width - 1;
  SHARED T image[block + side * side];
  for (u32 i = local(); i < block + side * side; i += block)
    image[i] = T(input(in, i));
  barrier();
  T sums[Tile * Tile] = {};
  EACH(tap, Width * Width) EACH(i, Tile * Tile)
    sums[i] += T(f32(u8(in[tap])) / 256) * image[local() + (i / Tile + tap / Width) * side + i % Tile + tap % Width];
  store(out, sums);
}
KERNEL(convolution3) { convolution<f32, 8, 3>(in, out); }
KERNEL(convolution7) { convolution<f32, 4, 7>(in, out); }
KERNEL(convolutionHalf) { convolution<f16, 6, 5>(in, out); }

KERNEL(stencil) {
  f64 rows[3][34], sums[32] = {};
  EACH(i, 102) rows[i / 34][i % 34] = as<f32>(in[local() * 8 + i] >> 2);
  EACH(i, 32) EACH(tap, 9) sums[i] += rows[tap / 3][i + tap % 3] * (0.1 + tap);
  store(out, sums);
}

KERNEL(attention) {
  SHARED f32 keys[16 * 32];
  EACH(i, 4) keys[i * block + local()] = input(in, i);
  barrier();
  f32 query[32], mixed[32] = {}, total = 0;
  EACH(d, 32) query[d] = input(in, d);
  EACH(k, 16) {
    f32 score = 0;
    EACH(d, 32) score += query[d] * keys[k * 32 + d];
    f32 weight = 1 + score * score;
    total += weight;
    EACH(d, 32) mixed[d] += weight * keys[(15 - k) * 32 + d];
  }
  EACH(d, 32) mixed[d] /= total;
  store(out, mixed);
}

template <typename T, u32 N> BODY elimination(const u32 *in, u32 *out) {
  T m[N * N];
  EACH(i, N * N) m[i] = input(in, i) + (i % (N + 1) ? 0 : 2 * N);
  EACH(pivot, N) {
    T inverse = 1 / m[pivot * (N + 1)];
    EACH(row, N - 1 - pivot) EACH(column, N - 1 - pivot)
      m[(N - 1 - row) * N + N - 1 - column] -= m[(N - 1 - row) * N + pivot] * inverse * m[pivot * N + N - 1 - column];
  }
  store(out, m);
}
KERNEL(elimination10) { elimination<f32, 10>(in, out); }
KERNEL(eliminationDouble) { elimination<f64, 8>(in, out); }

KERNEL(bodies) {
  SHARED f32 places[3 * block];
  f32 own[3], force[3] = {};
  EACH(axis, 3) places[3 * local() + axis] = own[axis] = input(in, axis);
  barrier();
  EACH(other, 64) {
    f32 d[3], square = 0.01f;
    EACH(axis, 3) d[axis] = places[3 * other + axis] - own[axis], square += d[axis] * d[axis];
    EACH(axis, 3) force[axis] += d[axis] * (2 - square) * square;
  }
  store(out, force);
}

KERNEL(longProduct) {
  u32 a[16], b[16], product[32] = {};
  EACH(i, 16) a[i] = get(in, i), b[i] = rotate(a[i], 9) + uniform(in, i);
  EACH(i, 16) {
    u64 carry = 0;
    EACH(j, 16) carry += u64(a[i]) * b[j] + product[i + j], product[i + j] = carry, carry >>= 32;
    product[i + 16] = carry;
  }
  store(out, product);
}

KERNEL(quantisedRows) {
  f32 sums[8] = {};
  EACH(word, 4) EACH(row, 8) EACH(nibble, 8)
    sums[row] += (i32(in[local() * 32 + row * 4 + word] >> 4 * nibble & 15) - 8) * f32(u8(in[word * 8 + nibble]));
  store(out, sums);
}

KERNEL(cosineBlock) {
  f32 x[64], y[64] = {}, z[64] = {};
  EACH(i, 64) x[i] = u8(in[local() * 16 + i / 4] >> 8 * (i % 4));
  EACH(i, 64) EACH(k, 8) y[i] += x[i / 8 * 8 + k] * (0.3f + f32((2 * k + 1) * (i % 8) % 16) / 7);
  EACH(i, 64) EACH(k, 8) z[i] += y[k * 8 + i % 8] * (0.3f + f32((2 * k + 1) * (i / 8) % 16) / 7);
  store(out, z);
}

KERNEL(perceptron) {
  f32 x[16];
  EACH(i, 16) x[i] = input(in, i);
  EACH(layer, 3) {
    f32 y[16] = {};
    EACH(i, 256) y[i / 16] += x[i % 16] * as<f32>(in[layer * 256 + i] >> 2);
    EACH(i, 16) x[i] = max(y[i], 0.0f);
  }
  store(out, x);
}

KERNEL(editDistance) {
  u32 row[25], a[24], b[24];
  EACH(i, 24) row[i + 1] = i + 1, a[i] = get(in, 0) >> i & 3, b[i] = get(in, 1) >> i & 3;
  EACH(i, 24) {
    u32 corner = i;
    row[0] = i + 1;
    EACH(j, 24) {
      u32 best = min(min(row[j], row[j + 1]) + 1, corner + (a[i] != b[j]));
      corner = row[j + 1], row[j + 1] = best;
    }
  }
  store(out, row);
}
