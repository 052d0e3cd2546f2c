"""The emulator against the host's own processor."""

import ctypes
import subprocess
from array import array
from functools import partial

from harness import BUILD, LLVM, ROOT, WORK, race, show_figure

COUNT = 1_000_000
BLOCK = 256
GOAL = 100
HOST_LOOP = """
void square(float *out, const float *in, unsigned count) {
  for (unsigned i = 0; i < count; ++i)
    out[i] = in[i] * in[i];
}
"""
HANDLE = ctypes.c_void_p


class EmulatedSquare:
    """examples/square.hip, loaded and given its buffers."""

    def __init__(self, chip: str, jobs: int | None, numbers: "array[float]") -> None:
        self.api = ctypes.CDLL(str(BUILD / "lib" / "libkiln.so"))
        self.api.kiln_session_create.restype = HANDLE
        options = [b"jobs", str(jobs).encode()] if jobs else []
        session = HANDLE(self.api.kiln_session_create((ctypes.c_char_p * 3)(*options)))
        self.device, self.module, self.kernel = HANDLE(), HANDLE(), HANDLE()
        self.call("device_open", session, f"emu:{chip}".encode(), ctypes.byref(self.device))
        self.api.kiln_session_destroy(session)
        source = bytes(ROOT / "examples" / "square.hip")
        self.call("module_load_file", self.device, source, None, ctypes.byref(self.module))
        self.call("module_find_kernel", self.module, b"square", ctypes.byref(self.kernel))

        self.size = ctypes.c_size_t(4 * COUNT)
        self.output, self.input = ctypes.c_uint64(), ctypes.c_uint64()
        for address in (self.output, self.input):
            self.call("allocate", self.device, self.size, ctypes.byref(address))
        self.call("copy_to_device", self.device, self.input, start_of(numbers), self.size)

    def call(self, name: str, *arguments: object) -> None:
        function = getattr(self.api, f"kiln_{name}")
        function.restype = ctypes.c_char_p
        if error := function(*arguments):
            raise RuntimeError(error.decode())

    def launch(self) -> None:
        values = (self.output, self.input, ctypes.c_uint32(COUNT))
        pointers = (HANDLE * 3)(*map(ctypes.addressof, values))
        triple = ctypes.c_uint32 * 3
        shape = triple(-(-COUNT // BLOCK), 1, 1), triple(BLOCK, 1, 1)
        self.call("launch", self.kernel, *shape, 0, pointers, ctypes.c_size_t(3))

    def finish(self) -> "array[float]":
        squares = array("f", [0]) * COUNT
        self.call("copy_from_device", self.device, start_of(squares), self.output, self.size)
        self.api.kiln_module_destroy(self.module)
        self.api.kiln_device_destroy(self.device)
        return squares


def start_of(numbers: "array[float]") -> ctypes.c_void_p:
    return HANDLE(numbers.buffer_info()[0])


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
            emulated = EmulatedSquare(chip, jobs, numbers)
            # The first loop brings the numbers back into the host's cache.
            emulator, _, host = race([emulated.launch, on_host, on_host], 15)
            if emulated.finish() != squares:
                raise RuntimeError(f"the squares from {chip} are wrong")
            what = f"{chip}, {threads}: {emulator:.1f} ms"
            show_figure(what, f"{emulator / host:.0f}x host", f"{GOAL}x", emulator <= GOAL * host)
