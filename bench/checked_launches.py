"""What --sanitize and --profile cost."""

import json
import random
import struct
import subprocess
import sys
from array import array
from collections.abc import Callable
from functools import partial

import kiln
from emulation import BLOCK, COUNT, SIDE, TILED, upload
from harness import ROOT, Action, race, show_figure

Workload = Callable[[kiln.Device], Action]
# Prints the peak memory of squaring so many numbers, in a buffer ten times as large. What wait4
# reports would be no less than the parent's own peak.
SQUARING = f"""
import sys, kiln
count, device = int(sys.argv[1]), kiln.Device(sanitize=sys.argv[2])
data = device.allocate(40 * count)
data.write(bytes(4 * count))
square = device.load(open({str(ROOT / "examples/square.ll")!r}).read())["square"]
square[count // 256, 256](device.allocate(40 * count), data)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def halves(count: int) -> bytes:
    return struct.pack(f"{count}e", *random.Random(1).choices(range(-3, 4), k=count))


def triton(device: kiln.Device, name: str, grid: tuple[int, ...], *arguments: object) -> Action:
    """Each argument that is bytes becomes a buffer."""
    binary = ROOT / f".deps/corpus/triton-3.9/{device.target}/{name}.hsaco"
    shape = json.loads(binary.with_suffix(".json").read_text())
    threads = shape["num_warps"] * (64 if device.target.startswith("gfx9") else 32)
    launch = device.load(binary)[shape["name"]][grid, threads, shape["shared"]]
    values = [upload(device, one) if isinstance(one, bytes) else one for one in arguments]
    # Triton adds two pointers, which these kernels do not use.
    return partial(launch, *values, None, None)


def squares(device: kiln.Device) -> Action:
    square = device.load(ROOT / "examples/square.hip")["square"][-(-COUNT // BLOCK), BLOCK]
    return partial(square, device.allocate(4 * COUNT), upload(device, bytes(4 * COUNT)), COUNT)


def through_lds(device: kiln.Device) -> Action:
    side = SIDE // 2
    launch = device.load(TILED, name="tiled.cl")["tiled"][(side // 16,) * 2, (16, 16)]
    return partial(launch, *(upload(device, bytes(4 * side * side)) for _ in range(3)), side)


def matmul(device: kiln.Device) -> Action:
    data = halves(SIDE * SIDE)
    return triton(device, "matmul_f16", (SIDE // 128,) * 2, data, data, data, SIDE, SIDE)


def attention(device: kiln.Device) -> Action:
    data = halves(SIDE * 64)
    return triton(device, "attention", (SIDE // 64,), data, data, data, data, SIDE, 0.125)


def histogram(device: kiln.Device) -> Action:
    count, chance = 1 << 18, random.Random(1)
    data = array("f", (chance.uniform(0, 10) for _ in range(count))).tobytes()
    return triton(device, "histogram", (count // 512,), data, bytes(256), bytes(256), count)


def compare(workload: Workload, chip: str) -> None:
    device = partial(kiln.Device, f"emu:{chip}")
    profiled = device(jobs=1, profile=True)
    devices = (device(jobs=1), device(), device(sanitize=True), profiled)
    plain, on_all_cores, sanitized, counted = race([workload(one) for one in devices], 5)
    # Else it would be printed.
    profiled.report()
    what = f"{workload.__name__}, {chip}"
    figure = f"{sanitized / plain:.1f}x ({sanitized / on_all_cores:.1f}x)"
    show_figure(f"{what}: --sanitize", figure, "10x", sanitized <= 10 * plain)
    show_figure(f"{what}: --profile", f"{counted / plain:.1f}x", "3x", counted <= 3 * plain)


def shadow_bytes(count: int) -> int:
    def peak(sanitize: str) -> int:
        words = [sys.executable, "-c", SQUARING, str(count), sanitize]
        return 1024 * int(subprocess.check_output(words))

    # The first run also compiles.
    peak("0")
    return peak("1") - peak("0")


def checks() -> None:
    """Time over that of a plain launch on one core (and on all), then --sanitize's memory."""
    for workload in (squares, through_lds, matmul, attention, histogram):
        for chip in ("gfx942", "gfx1100"):
            compare(workload, chip)
    small, large = shadow_bytes(COUNT), shadow_bytes(10 * COUNT)
    for touched, size in ((8 * COUNT, small), (80 * COUNT, large)):
        print(f"{touched / 1e6:.0f} MB touched: {size / 1e6:.0f} MB more")
    show_figure("ten times the size", f"{large / small:.1f}x", "11x", large <= 11 * small)
