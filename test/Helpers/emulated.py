"""Runs kernels on the emulator and on the host for comparison."""

import ctypes
import random
import struct
from array import array
from pathlib import Path

import kiln
from kilntest import SOURCE, run, write

CHIPS = ("gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201")
# A line that waits for loads.
WAIT = r"\ts_wait(cnt|_loadcnt|_dscnt|_kmcnt|_loadcnt_dscnt) "
KERNELS = SOURCE / "test/Emulator/Inputs"


def fault_of(action, *arguments, **options):
    try:
        action(*arguments, **options)
    except kiln.DeviceError as fault:
        return str(fault)
    raise AssertionError(f"no fault from {arguments}")


class Device:
    def __init__(self, chip, **options):
        self.chip, self.device = chip, kiln.Device(f"emu:{chip}", **{"timeout": 60, **options})

    def load(self, source, **options):
        return Module(self.device.load(source, **options))


class Module:
    def __init__(self, loaded):
        self.loaded = loaded

    def launch(self, name, *buffers, grid=1, block=64, shared=0):
        """Each argument is an `array`, of whichever type."""
        self.loaded[name][grid, block, shared](*(memoryview(one).cast("B") for one in buffers))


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


def execute(chip, lanes, text, descriptor=""):
    """What `text` leaves in v0 to v59. Each of `lanes` has those registers as one large number."""
    quads = [(f"v[{n}:{n + 3}]", f"s[0:1] offset:{4 * n}") for n in range(0, 60, 4)]
    body = ["v_lshlrev_b32 v63, 8, v0"]
    body += [f"global_load_dwordx4 {quad}, v63, {place}" for quad, place in quads]
    body += ["s_waitcnt 0", *text.split(";"), "s_waitcnt 0"]
    body += [f"global_store_dwordx4 v63, {quad}, {place}" for quad, place in quads]
    data = array("B", b"".join(lane.to_bytes(256, "little") for lane in lanes))
    code = assembly(chip, "\n".join(body), descriptor, len(lanes), shared=1024)
    Device(chip).load(code).launch("test", data, block=(len(lanes), 1, 1))
    return [int.from_bytes(data[at : at + 256], "little") for at in range(0, len(data), 256)]


def packed(items, width=32):
    return sum(int(item) << width * index for index, item in enumerate(items))


def unpacked(number, count, width=32):
    return [number >> width * index & (1 << width) - 1 for index in range(count)]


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
            buffers = (ctypes.c_void_p(buffer.buffer_info()[0]) for buffer in (self.input, output))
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
            except kiln.DeviceError as fault:
                yield str(fault)
                continue
            if output != expected:
                at = next(i for i, word in enumerate(output) if word != expected[i])
                slot, item = divmod(at, self.GROUPS * self.BLOCK)
                yield f"{name}: slot {slot}, item {item}: {output[at]:#x}, not {expected[at]:#x}"

    def check(self, source, builds, **options):
        """Each of `builds` is a chip, then flags."""
        found = [
            f"{chip} {' '.join(flags)}: {difference}"
            for chip, *flags in builds
            for difference in self.differences(
                Device(chip, **options).load(build(source, chip, *flags))
            )
        ]
        assert not found, "\n".join(found)
