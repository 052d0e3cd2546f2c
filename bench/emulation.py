"""The emulator against the host's own processor."""

import ctypes
import json
import random
import struct
import subprocess
from array import array
from functools import partial

import kiln
from harness import LLVM, ROOT, WORK, Action, race, show_figure

COUNT = 1_000_000
BLOCK = 256
SIDE = 512
HOST_LOOPS = """
void square(float *out, const float *in, unsigned count) {
  for (unsigned i = 0; i < count; ++i)
    out[i] = in[i] * in[i];
}
void matmul(float *c, const float *a, const float *b, long n) {
  for (long i = 0; i < n; ++i)
    for (long j = 0; j < n; ++j) {
      float sum = 0;
      for (long k = 0; k < n; ++k)
        sum += a[i * n + k] * b[j * n + k];
      c[i * n + j] = sum;
    }
}
"""
TILED = """
kernel void tiled(global float *c, global float *a, global float *b, int n) {
  local float left[16][16], right[16][16];
  int x = get_local_id(0), y = get_local_id(1);
  int row = get_global_id(1), first = get_group_id(0) * 16;
  float sum = 0;
  for (int k = 0; k < n; k += 16) {
    left[y][x] = a[row * n + k + x];
    right[x][y] = b[(first + y) * n + k + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 0; step < 16; ++step)
      sum += left[y][step] * right[step][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + first + x] = sum;
}
"""


def start_of(numbers: "array[float]") -> ctypes.c_void_p:
    return ctypes.c_void_p(numbers.buffer_info()[0])


def host_loops() -> ctypes.CDLL:
    library = WORK / "loops-on-host.so"
    flags = ["-O2", "-fno-vectorize", "-fno-slp-vectorize", "-shared", "-fPIC", "-xc", "-"]
    subprocess.run([LLVM / "clang", *flags, "-o", library], input=HOST_LOOPS, text=True, check=True)
    return ctypes.CDLL(str(library))


def compare(what: str, launch: Action, on_host: Action, rounds: int, goal: float) -> None:
    # The first loop brings the numbers back into the host's cache.
    emulator, _, host = race([launch, on_host, on_host], rounds)
    figure = f"{emulator / host:.2f}x host"
    show_figure(f"{what}: {emulator:.1f} ms", figure, f"{goal:g}x", emulator <= goal * host)


def upload(device: kiln.Device, data: bytes) -> kiln.Buffer:
    buffer = device.allocate(len(data))
    buffer.write(data)
    return buffer


def squares(host: ctypes.CDLL) -> None:
    numbers = array("f", (index % 1000 + 0.5 for index in range(COUNT)))
    wanted = array("f", [0]) * COUNT
    on_host = partial(host.square, start_of(wanted), start_of(numbers), COUNT)
    for chip in ("gfx90a", "gfx942", "gfx1030", "gfx1100"):
        for jobs, threads in ((None, "all cores"), (1, "one core")):
            device = kiln.Device(f"emu:{chip}", jobs=jobs)
            square = device.load(ROOT / "examples/square.hip")["square"][-(-COUNT // BLOCK), BLOCK]
            output, given = device.allocate(4 * COUNT), upload(device, numbers.tobytes())
            compare(f"{chip}, {threads}", partial(square, output, given, COUNT), on_host, 15, 100)
            if output.read() != wanted.tobytes():
                raise RuntimeError(f"the squares from {chip} are wrong")


def matmuls(host: ctypes.CDLL) -> None:
    chance, count = random.Random(1), SIDE * SIDE
    a, b, wanted = (array("f", chance.choices(range(-3, 4), k=count)) for _ in range(3))
    on_host = partial(host.matmul, *map(start_of, (wanted, a, b)), ctypes.c_long(SIDE))
    halves = struct.Struct(f"{count}e")
    for chip, goal in (("gfx942", 0.5), ("gfx950", 0.5), ("gfx1100", 1), ("gfx1201", 1)):
        device = kiln.Device(f"emu:{chip}", jobs=1)
        binary = ROOT / f".deps/corpus/triton-3.9/{chip}/matmul_f16.hsaco"
        shape = json.loads(binary.with_suffix(".json").read_text())
        threads = shape["num_warps"] * (64 if chip.startswith("gfx9") else 32)
        launch = device.load(binary)["matmul"][(SIDE // 128,) * 2, threads, shape["shared"]]
        left, right, output = (upload(device, halves.pack(*one)) for one in (a, b, a))
        # Triton adds two pointers, which this kernel does not use.
        action = partial(launch, left, right, output, SIDE, SIDE, output, output)
        compare(f"Triton, {chip}", action, on_host, 5, goal)
        for got, total in zip(halves.unpack(output.read()), wanted, strict=True):
            if abs(got - max(0.3 * total, 0.003 * total)) > abs(got) / 1000:
                raise RuntimeError(f"Triton's product from {chip} is wrong")
    for chip, goal in (("gfx942", 4.8), ("gfx1100", 6.2)):
        device = kiln.Device(f"emu:{chip}", jobs=1)
        launch = device.load(TILED, name="tiled.cl")["tiled"][(SIDE // 16,) * 2, (16, 16)]
        left, right, output = (upload(device, one.tobytes()) for one in (a, b, a))
        action = partial(launch, output, left, right, SIDE)
        compare(f"through LDS, {chip}", action, on_host, 5, goal)
        if output.read() != wanted.tobytes():
            raise RuntimeError(f"the tiled product from {chip} is wrong")


def emulation() -> None:
    """A million squares, then matmuls of 512 cubed on one core; against unvectorised loops."""
    host = host_loops()
    squares(host)
    matmuls(host)
