# REQUIRES: python-packages, hip
# RUN: %venv %s
"""Kernels on the emulator, against NumPy."""

import array
import ctypes
import gc
import os
import signal
import struct
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import kiln
import numpy as np
from expect import raises
from kilntest import SOURCE, SQUARE, case, run

KERNELS = """\
#include <hip/hip_runtime.h>
__device__ int counter = 5;
struct Pair { int a; float b; };

__global__ void softmax(float *out, const float *x, int n) {
  extern __shared__ float row[];
  int i = threadIdx.x, first = blockIdx.x * n;
  if (i < n) row[i] = expf(x[first + i]);
  __syncthreads();
  float sum = 0;
  for (int j = 0; j < n; ++j) sum += row[j];
  if (i < n) out[first + i] = row[i] / sum;
}
__global__ void scalars(double *out, signed char a, unsigned b, long c, float d, double e, Pair f) {
  out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e, out[5] = f.a, out[6] = f.b;
}
__global__ void chain(int *a, int *b, int *missing) { a[1] = 7; b[1] = b[0] + !missing; }
__global__ void count(int *out) { *out = ++counter; }
__global__ void spin(volatile int *flag) { while (!*flag); }
"""
device = kiln.Device("emu:gfx1100")
compiled = kiln.compile(KERNELS, target=["gfx942", "gfx1100"])
module = device.load(compiled)


@case
def the_example():
    assert "[0. 1. 4. 9.]" in run(sys.executable, "-B", SOURCE / "examples/square.py").stdout


@case
def softmax():
    x = np.random.default_rng(1).normal(size=(5, 50)).astype(np.float32)
    x.flags.writeable = False
    out = np.zeros_like(x)
    module["softmax"][5, (64, 1), 200](out, x, 50)
    np.testing.assert_allclose(out, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)


@case
def whatever_compiles_loads():
    own = kiln.Device()
    made = kiln.compile(SQUARE, target="gfx942")
    bundle = kiln.compile(SQUARE, target="gfx90a,gfx942", emit="bundle")
    sources = [
        made,
        made.binary,
        made.stages["asm"],
        bundle,
        SQUARE,
        str(SQUARE),
        SQUARE.read_text(),
    ]

    def square(source):
        values = array.array("f", range(256))
        own.load(source)["square"][1, 256](values, values)
        return values[9]

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(square, sources)) == {81}
    assert own.target.startswith("gfx942") and list(own.load(made)) == ["square"]
    raises(kiln.DeviceError, "gfx942", lambda: device.load(made))
    raises(kiln.DeviceError, "gfx9999", lambda: kiln.Device("emu:gfx9999"))


@case
def scalars():
    out = np.zeros(7)
    module["scalars"][1, 1](
        out, -3, 2**32 - 1, np.int64(-(2**40)), 2, 0.1, struct.pack("if", 4, 1.5)
    )
    assert list(out) == [-3, 2**32 - 1, -(2**40), 2, 0.1, 4, 1.5]


@case
def views_of_one_array_share_their_memory():
    values = np.zeros(4, np.int32)
    module["chain"][1, 1](values[:2], values[1:], None)
    assert list(values) == [0, 7, 8, 0]


@case
def buffers_and_variables():
    out, counter = device.allocate(4), device.load(KERNELS).variable("counter")
    gc.collect()
    assert counter.read() == struct.pack("i", 5)
    module.variable("counter").write(np.array([41], np.int32))
    module["count"][1, 1](out)
    assert out.read() == struct.pack("i", 42)
    module["count"][1, 1](ctypes.c_void_p(out.address))
    assert out.read() == struct.pack("i", 43)
    raises(ValueError, "do not fit", lambda: out.write(bytes(5)))


@case
def mistakes():
    good, launch = np.zeros(8, np.float32), module["softmax"][1, 8, 32]
    raises(TypeError, "takes 3 arguments", lambda: launch(good, good))
    raises(TypeError, "array of f32, not of f64", lambda: launch(good, np.zeros(8), 8))
    raises(TypeError, "contiguous", lambda: launch(good[::2], good, 4))
    raises(TypeError, "argument 0", lambda: launch(3, good, 8))
    raises(TypeError, "argument 2", lambda: launch(good, good, 8.5))
    raises(TypeError, "argument 2", lambda: launch(good, good, good))
    raises(TypeError, "another Device", lambda: launch(kiln.Device().allocate(32), good, 8))
    raises(OverflowError, "does not fit", lambda: launch(good, good, 2**32))
    raises(ValueError, "grid", lambda: module["softmax"][-1, 8])
    raises(KeyError, "softmax", lambda: module["softmx"])
    raises(kiln.DeviceError, "softmax", lambda: module["softmax"][4096, 8, 32](good, good, 8))
    assert not good.any()


@case
def a_kernel_that_never_ends():
    flag = np.zeros(1, np.int32)
    spin = kiln.Device("emu:gfx1100", timeout=0.1).load(compiled)["spin"][1, 1]
    raises(kiln.DeviceError, "0.1 s", lambda: spin(flag))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    raises(KeyboardInterrupt, "", lambda: module["spin"][1, 1](flag))
    # A kernel that still ran would keep this one waiting.
    module["count"][1, 1](flag)
    assert flag[0] == 44


@case
def a_buffer_in_a_cycle_may_outlast_its_device():
    script = """import gc, kiln
for _ in range(20):
    cycle = [kiln.Device().allocate(8)]
    cycle.append(cycle)
    gc.collect()"""
    run(sys.executable, "-c", script, env={**os.environ, "MALLOC_PERTURB_": "165"})
