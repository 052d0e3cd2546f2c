"""The emulator against the host's own processor."""

import ctypes
import subprocess
from array import array
from functools import partial

import kiln
from harness import LLVM, ROOT, WORK, race, show_figure

COUNT = 1_000_000
BLOCK = 256
GOAL = 100
HOST_LOOP = """
void square(float *out, const float *in, unsigned count) {
  for (unsigned i = 0; i < count; ++i)
    out[i] = in[i] * in[i];
}
"""


def start_of(numbers: "array[float]") -> ctypes.c_void_p:
    return ctypes.c_void_p(numbers.buffer_info()[0])


def emulation() -> None:
    """Squares a million floats; a launch against an unvectorised loop."""
    library = WORK / "square-on-host.so"
    flags = ["-O2", "-fno-vectorize", "-fno-slp-vectorize", "-shared", "-fPIC", "-xc", "-"]
    subprocess.run([LLVM / "clang", *flags, "-o", library], input=HOST_LOOP, text=True, check=True)
    numbers = array("f", (index % 1000 + 0.5 for index in range(COUNT)))
    squares = array("f", [0]) * COUNT
    on_host = partial(ctypes.CDLL(str(library)).square, start_of(squares), start_of(numbers), COUNT)
    for chip in ("gfx90a", "gfx942", "gfx1030", "gfx1100"):
        for jobs, threads in ((None, "all cores"), (1, "one core")):
            device = kiln.Device(f"emu:{chip}", jobs=jobs)
            square = device.load(ROOT / "examples/square.hip")["square"][-(-COUNT // BLOCK), BLOCK]
            output, given = device.allocate(4 * COUNT), device.allocate(4 * COUNT)
            given.write(numbers)
            # The first loop brings the numbers back into the host's cache.
            emulator, _, host = race([partial(square, output, given, COUNT), on_host, on_host], 15)
            if output.read() != squares.tobytes():
                raise RuntimeError(f"the squares from {chip} are wrong")
            what = f"{chip}, {threads}: {emulator:.1f} ms"
            show_figure(what, f"{emulator / host:.0f}x host", f"{GOAL}x", emulator <= GOAL * host)
