// Large kernels on which --fast-compile is judged. Tune nothing on them.
#include "unrolling.h"

KERNEL(chacha) {
  u32 x[16];
  EACH(i, 16) x[i] = get(in, i);
  EACH(round, 40) EACH(column, 4) EACH(half, 2) {
    u32 shift = round % 2, a = column, b = 4 + (column + shift) % 4, c = 8 + (column + 2 * shift) % 4,
        d = 12 + (column + 3 * shift) % 4;
    x[a] += x[b], x[d] = rotate(x[d] ^ x[a], half ? 24 : 16);
    x[c] += x[d], x[b] = rotate(x[b] ^ x[c], half ? 25 : 20);
  }
  store(out, x);
}

KERNEL(filter) {
  f32 signal[96], sums[32] = {};
  EACH(i, 96) signal[i] = as<f32>(in[local() * 16 + i] >> 2);
  EACH(tap, 64) EACH(i, 32) sums[i] += signal[i + tap] * (1.0f / (tap + 3));
  store(out, sums);
}

KERNEL(hadamard) {
  f32 x[128];
  EACH(i, 128) x[i] = input(in, i);
  EACH(level, 7) EACH(i, 128) if (!(i >> level & 1)) {
    f32 a = x[i], b = x[i + (1 << level)];
    x[i] = (a + b) * 0.7071f, x[i + (1 << level)] = (a - b) * 0.7071f;
  }
  store(out, x);
}

KERNEL(spectralElement) {
  f64 u[64], derivative[64] = {};
  EACH(i, 64) u[i] = input(in, i);
  EACH(axis, 3) EACH(i, 64) EACH(k, 4) {
    u32 stride = 1 << 2 * axis, own = i / stride % 4;
    derivative[i] += u[i + (k - own) * stride] * (0.25 * own - 0.1 * k + axis);
  }
  store(out, derivative);
}

KERNEL(covariance) {
  f32 sums[20 * 21 / 2] = {};
  for (u32 round = 0; round < 1 + uniform(in, 0) % 3; ++round)
    EACH(sample, 6) {
      f32 x[20];
      EACH(i, 20) x[i] = as<f32>(in[(round * 6 + sample) * 150 + local() + i] >> 2);
      EACH(i, 20) EACH(j, i + 1) sums[i * (i + 1) / 2 + j] += x[i] * x[j];
    }
  store(out, sums);
}

KERNEL(blockMatching) {
  u8 pattern[64], window[256];
  __builtin_memcpy(pattern, in + 4 * local(), sizeof pattern);
  __builtin_memcpy(window, in + 1024 + local(), sizeof window);
  u32 errors[16] = {};
  EACH(shift, 16) EACH(i, 64) {
    i32 difference = pattern[i] - window[(i / 8 + shift / 4) * 16 + i % 8 + shift % 4];
    errors[shift] += difference < 0 ? -difference : difference;
  }
  store(out, errors);
}

KERNEL(shortestPaths) {
  u32 distance[121];
  EACH(i, 121) distance[i] = in[local() * 8 + i] >> 8;
  EACH(via, 11) EACH(i, 121)
    distance[i] = min(distance[i], distance[i / 11 * 11 + via] + distance[via * 11 + i % 11]);
  store(out, distance);
}

KERNEL(latticeGas) {
  f32 f[27];
  EACH(i, 27) f[i] = 1 + input(in, i) / 4;
  EACH(step, 6) {
    f32 density = 0, flow[3] = {};
    EACH(i, 27) density += f[i], flow[0] += f[i] * (i % 3 - 1.0f), flow[1] += f[i] * (i / 3 % 3 - 1.0f),
        flow[2] += f[i] * (i / 9 - 1.0f);
    EACH(i, 27) {
      f32 along = (flow[0] * (i % 3 - 1.0f) + flow[1] * (i / 3 % 3 - 1.0f) + flow[2] * (i / 9 - 1.0f)) / 27;
      f[i] += 0.6f * (density * 0.037f * (1 + 3 * along + 4.5f * along * along) - f[i]);
    }
  }
  store(out, f);
}

KERNEL(halfRecurrence) {
  f16 state[32], gates[32];
  EACH(i, 32) state[i] = input(in, i), gates[i] = input(in, 32 + i);
  EACH(step, 24) {
    f16 fresh = input(in, 64 + step);
    EACH(i, 32) state[i] = f16(state[i] * gates[i]) + f16(fresh * gates[(i + step) % 32]);
  }
  store(out, state);
}

KERNEL(waveScans) {
  u32 x[48];
  EACH(i, 48) x[i] = get(in, i % 16) + i;
  EACH(level, 5) EACH(i, 48) {
    u32 before = shuffle(x[i], local() - (1 << level));
    x[i] += (local() & 31) >= 1 << level ? before : 0;
  }
  store(out, x);
}
