"""Runs kernels on the emulator through libkiln, and on the host for comparison."""

import ctypes
import random
import struct
from array import array
from pathlib import Path

from kilntest import BUILD, SOURCE, run, write

CHIPS = ("gfx90a", "gfx942", "gfx1030", "gfx1100")
KERNELS = SOURCE / "test/Emulator/Inputs"
API = ctypes.CDLL(str(BUILD / "lib/libkiln.so"))
HANDLE, SIZE = ctypes.c_void_p, ctypes.c_size_t


class Fault(Exception):
    pass


def call(name, *arguments):
    function = getattr(API, f"kiln_{name}")
    function.restype = ctypes.c_char_p
    if error := function(*arguments):
        raise Fault(error.decode(errors="replace"))


def fault_of(action, *arguments, **options):
    try:
        action(*arguments, **options)
    except Fault as fault:
        return str(fault)
    raise AssertionError(f"no fault from {arguments}")


def strings(options):
    words = [str(word).replace("_", "-").encode() for pair in options.items() for word in pair]
    return (ctypes.c_char_p * (len(words) + 1))(*words, None)


class Device:
    def __init__(self, chip, **options):
        API.kiln_session_create.restype = HANDLE
        session = HANDLE(API.kiln_session_create(strings({"timeout": 60, **options})))
        self.chip, self.handle = chip, HANDLE()
        call("device_open", session, f"emu:{chip}".encode(), ctypes.byref(self.handle))
        API.kiln_session_destroy(session)

    def load(self, source, **options):
        """`source` is a path, or the bytes or text themselves."""
        module = HANDLE()
        rest = strings(options), ctypes.byref(module)
        if isinstance(source, Path):
            call("module_load_file", self.handle, bytes(source), *rest)
        else:
            data = source.encode() if isinstance(source, str) else source
            call("module_load", self.handle, b"test", data, SIZE(len(data)), *rest)
        return Module(self, module)


class Module:
    def __init__(self, device, handle):
        self.device, self.handle = device.handle, handle

    def __del__(self):
        API.kiln_module_destroy(self.handle)

    def launch(self, name, *buffers, grid=(1, 1, 1), block=(64, 1, 1), shared=0):
        """Each argument is an `array`, which is copied there and back."""
        kernel, addresses = HANDLE(), [ctypes.c_uint64() for _ in buffers]
        call("module_find_kernel", self.handle, name.encode(), ctypes.byref(kernel))
        views = [(HANDLE(b.buffer_info()[0]), SIZE(len(b) * b.itemsize)) for b in buffers]
        for address, (data, size) in zip(addresses, views, strict=True):
            call("allocate", self.device, size, ctypes.byref(address))
            call("copy_to_device", self.device, address, data, size)
        pointers = (HANDLE * len(buffers))(*map(ctypes.addressof, addresses))
        triple = ctypes.c_uint32 * 3
        call("launch", kernel, triple(*grid), triple(*block), shared, pointers, SIZE(len(buffers)))
        for address, (data, size) in zip(addresses, views, strict=True):
            call("copy_from_device", self.device, data, address, size)
            call("free", self.device, address)


def words(count, value=0):
    return array("I", [value]) * count


def float_bits(value):
    return struct.unpack("<I", struct.pack("<f", value))[0]


def build(source, chip, *flags, output="kernels.hsaco"):
    """Compiles freestanding C++ with clang alone."""
    target = ["--target=amdgcn-amd-amdhsa", f"-mcpu={chip}", "-nogpulib", "-fvisibility=protected"]
    run("clang++", *target, *Reference.FLAGS, *flags, source, "-o", output)
    return Path(output)


def wave_size(chip):
    return 64 if chip.startswith("gfx9") else 32


def assembly(chip, body, descriptor="", wave=None, shared=0):
    """The kernel `test`, whose one argument's address is in s[0:1]."""
    wave = wave or wave_size(chip)
    if not chip.startswith("gfx9"):
        descriptor += f"\n.amdhsa_wavefront_size32 {int(wave == 32)}"
    if chip in ("gfx90a", "gfx942", "gfx950"):
        descriptor += "\n.amdhsa_accum_offset 64"
    source = f"""
.amdgcn_target "amdgcn-amd-amdhsa--{chip}"
.text
.globl test
.p2align 8
.type test,@function
test:
  s_load_dwordx2 s[0:1], s[0:1], 0
  s_waitcnt lgkmcnt(0)
{body}
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel test
.amdhsa_user_sgpr_kernarg_segment_ptr 1
.amdhsa_next_free_vgpr 128
.amdhsa_next_free_sgpr 32
.amdhsa_group_segment_fixed_size {shared}
{descriptor}
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
- {{.name: test, .symbol: test.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8,
    .group_segment_fixed_size: {shared}, .private_segment_fixed_size: 0, .wavefront_size: {wave},
    .sgpr_count: 32, .vgpr_count: 128, .max_flat_workgroup_size: 1024,
    .args: [{{.offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}}]}}
.end_amdgpu_metadata
"""
    features = [] if chip.startswith("gfx9") else [f"-mattr=+wavefrontsize{wave}"]
    target = ["-triple=amdgcn-amd-amdhsa", f"-mcpu={chip}", *features]
    run("llvm-mc", *target, "-filetype=obj", write("test.s", source), "-o", "test.o")
    run("ld.lld", "-shared", "test.o", "-o", "test.hsaco")
    return Path("test.hsaco").read_bytes()


class Reference:
    """What the kernels of a source built on Inputs/lanes.h give on the host."""

    FLAGS = ("-std=c++20", "-ffp-contract=off", "-fwrapv", "-fno-math-errno", f"-I{KERNELS}")
    GROUPS, BLOCK, SLOTS = 2, 128, 32
    EDGES = (0, 1, 2, 31, 32, 0x7F, 0x80, 0xFF, 0x7FFF, 0x8000, 0xFFFF, 0x7C00, 0x7C003C00)
    EDGES += (0x7FFFFF, 0x800000, 0x3F800000, 0x7F7FFFFF, 0x7F800000, 0x7FF00000, 0x7FFFFFFF)

    def __init__(self, source, seed=1):
        host = ["-O1", "-shared", "-fPIC", "-Xclang", "-ffloat16-excess-precision=none"]
        run("clang++", *self.FLAGS, *host, source, "-o", "host.so")
        self.library = ctypes.CDLL(str(Path("host.so").resolve()))
        self.library.kernelName.restype = ctypes.c_char_p
        chance = random.Random(seed)
        self.input = array("I", (self.draw(chance) for _ in range(4096)))
        self.outputs = {}
        while name := self.library.kernelName(index := len(self.outputs)):
            output = self.outputs[name.decode()] = words(self.GROUPS * self.BLOCK * self.SLOTS)
            buffers = (HANDLE(buffer.buffer_info()[0]) for buffer in (self.input, output))
            self.library.runKernel(index, *buffers)

    def draw(self, chance):
        if chance.random() < 0.2:
            return chance.choice(self.EDGES) ^ chance.choice((0, 0, 0x80000000, 0xFFFFFFFF))
        return chance.getrandbits(32)

    def differences(self, module):
        shape = {"grid": (self.GROUPS, 1, 1), "block": (self.BLOCK, 1, 1)}
        for name, expected in self.outputs.items():
            output = words(len(expected))
            try:
                module.launch(name, array("I", self.input), output, **shape)
            except Fault as fault:
                yield str(fault)
                continue
            if output != expected:
                at = next(i for i, word in enumerate(output) if word != expected[i])
                slot, item = divmod(at, self.GROUPS * self.BLOCK)
                yield f"{name}: slot {slot}, item {item}: {output[at]:#x}, not {expected[at]:#x}"

    def check(self, source, builds):
        """Each of `builds` is a chip, then flags."""
        found = [
            f"{chip} {' '.join(flags)}: {difference}"
            for chip, *flags in builds
            for difference in self.differences(Device(chip).load(build(source, chip, *flags)))
        ]
        assert not found, "\n".join(found)
