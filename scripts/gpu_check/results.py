"""Checks what kernels compute: against the host, against Triton's binaries, and on the emulator."""

import json
import math
import random
import struct
from array import array
from itertools import product
from pathlib import Path
from typing import Any

import kiln

from .gpu import CASES, Gpu, SkipError, WrongError, expect

# The number of programs, and the arguments, for each kernel of corpus/triton_kernels.py.
# A string is a buffer of random numbers of that type, and "0" one of zeros.
TRITON_LAUNCHES: dict[str, tuple[int, list[Any]]] = {
    "matmul_f16": (1, ["f16", "f16", "f16", 128, 128]),
    "matmul_bf16": (1, ["bf16", "bf16", "bf16", 64, 128]),
    "matmul_fp8": (1, ["fp8", "fp8", "f16", 64, 128]),
    "attention": (2, ["f16", "f16", "f16", "f16", 128, 0.125]),
    "causal_attention": (2, ["bf16", "bf16", "bf16", "bf16", 128, 0.125]),
    "layer_norm": (4, ["f16", "f16", "f16", "f16", 2000]),
    "rms_norm": (4, ["bf16", "bf16", "bf16", 1008]),
    "softmax": (4, ["f32", "f32", 1008]),
    "gelu_dropout": (4, ["f16", "f16", 2000, 16]),
    "prefix_sum": (4, ["i32", "i32"]),
    "recurrence": (4, ["f32", "f32", "f32"]),
    "histogram": (4, ["f32", "0", "f32", 2000]),
    "locked_sum": (4, ["f32", "f32", "0"]),
}
ELEMENTS = 128 * 128
FORMATS = {"f16": "e", "bf16": "H", "fp8": "B", "f32": "f", "i32": "i", "0": "i"}
# The compilers may round in other places, so results can be a few steps of their type apart.
TOLERANCES = {"f16": 4e-3, "bf16": 3e-2, "f32": 1e-4}


def buffer(kind: str, chance: random.Random) -> bytearray:
    values: list[Any] = [chance.uniform(-1, 1) for _ in range(ELEMENTS)]
    if kind == "bf16":
        values = list(array("H", array("f", values).tobytes())[1::2])
    elif kind not in TOLERANCES:
        # As any kind of FP8, these bytes are positive and under 2.
        values = [0 if kind == "0" else int(abs(value) * 0x40) for value in values]
    return bytearray(struct.pack(f"{ELEMENTS}{FORMATS[kind]}", *values))


def numbers(kind: str, data: bytearray) -> list[float]:
    values = struct.unpack(f"{ELEMENTS}{FORMATS[kind]}", data)
    if kind == "bf16":
        return list(array("f", array("I", (bits << 16 for bits in values)).tobytes()))
    return list(values)


def launch_triton(device: kiln.Device, file: Path, **options: Any) -> list[tuple[str, list[float]]]:
    """Each buffer's type and numbers after the launch."""
    shape = json.loads(file.with_suffix(".json").read_text())
    programs, kinds = TRITON_LAUNCHES[file.stem]
    chance = random.Random(1)
    arguments = [buffer(kind, chance) if isinstance(kind, str) else kind for kind in kinds]
    before = [bytes(one) if isinstance(one, bytearray) else one for one in arguments]
    module = device.load(file, **options)
    threads = shape["num_warps"] * module.result.kernels[shape["name"]].wave_size
    # Triton adds two pointers, to scratch memory that these kernels do not use.
    module[shape["name"]][programs, threads, shape["shared"]](*arguments, None, None)
    expect(f"{file.name} wrote something", arguments != before, True)
    return [(k, numbers(k, one)) for k, one in zip(kinds, arguments, strict=True) if k in FORMATS]


def compare(what: str, got: Any, wanted: Any) -> None:
    for (kind, ours), (_, theirs) in zip(got, wanted, strict=True):
        near = TOLERANCES.get(kind, 0)
        for place, pair in enumerate(zip(ours, theirs, strict=True)):
            if not math.isclose(*pair, rel_tol=near, abs_tol=near / 4):
                raise WrongError(f"{what}: element {place} is {pair[0]}, not {pair[1]}")


def triton_binaries(gpu: Gpu) -> list[Path]:
    if binaries := sorted(CASES.glob(f"triton/{gpu.chip}/*.binary")):
        return binaries
    raise SkipError(f"Triton's kernels are not packed for {gpu.chip}")


def triton_kernels_equal_tritons_binaries(gpu: Gpu) -> str:
    count = 0
    for binary in triton_binaries(gpu):
        wanted = launch_triton(gpu.device, binary)
        for suffix, options in (
            (".asm", {}),
            (".ll", {"skip_opt": True, "fp_contract": "fast"}),
            (".ll", {}),
            (".ll", {"fast_compile": True}),
        ):
            if (source := binary.with_suffix(suffix)).exists():
                got = launch_triton(gpu.device, source, **options)
                compare(f"{source.name} {options}", got, wanted)
                count += 1
    return f"{count} builds"


def random_kernels_equal_the_host(gpu: Gpu) -> str:
    kernels = sorted((CASES / gpu.vendor / "random").glob("*.ll"))
    for source, level in product(kernels, range(4)):
        sample = json.loads((CASES / "random" / source.with_suffix(".json").name).read_text())
        inputs, output = array("Q", sample["inputs"]), array("Q", [0] * len(sample["expected"]))
        buffers = (memoryview(one).cast("B") for one in (inputs, output))
        kernel = gpu.device.load(source, opt_level=level)["k"]
        kernel[1, sample["lanes"]](*buffers, *sample["scalars"])
        for place, pair in enumerate(zip(output, sample["expected"], strict=True)):
            expect(f"{source.name} at -O{level}, result {place}", *pair)
    return f"{len(kernels)} kernels at 4 levels"


def the_emulator_equals_the_gpu(gpu: Gpu) -> str:
    if not gpu.is_amd:
        raise SkipError("the emulator runs AMD's code")
    try:
        emulator = kiln.Device(f"emu:{gpu.target}")
    except kiln.DeviceError as error:
        raise SkipError(str(error)) from None
    binaries = triton_binaries(gpu)
    for binary in binaries:
        compare(binary.stem, launch_triton(emulator, binary), launch_triton(gpu.device, binary))
    return f"{len(binaries)} kernels"
