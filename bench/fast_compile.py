"""What --fast-compile gains, and what it costs on kernels that it was not tuned on."""

import json
import random
import re
import statistics
import subprocess
from array import array
from dataclasses import dataclass
from pathlib import Path

import kiln
from harness import (
    KILN,
    LLVM,
    ROOT,
    WORK,
    Word,
    cpu_seconds,
    kiln_compile,
    mlir_opt,
    race,
    show_figure,
    show_ratio,
    workload,
)
from real_kernels import LARGE

KERNELS = ROOT / "test/Emulator/Inputs"
UNSEEN = ROOT / "bench/workloads/src/unseen.cpp"
# A source, then options for clang.
SOURCES: dict[str, tuple[Word, ...]] = {
    "tuning": (ROOT / "bench/workloads/src/unrolled.cpp",),
    "unseen, ordinary": (KERNELS / "kernels.cpp",),
    "unseen, large": (UNSEEN,),
    "unseen, with scattered stores": (UNSEEN, "-DSCATTERED"),
}
CHIPS = ("gfx90a", "gfx1100")


@dataclass
class Made:
    registers: int
    spills: int
    waves: int
    instructions: int
    output: bytes


def make(source: tuple[Word, ...], chip: str, fast: bool) -> tuple[dict[str, Made], float]:
    """Compiles and runs each kernel; also gives the compiler's milliseconds."""
    # Without contraction, no choice of the compiler's may change a result.
    flags = "-std=c++20 -O3 -Xclang -disable-llvm-passes -ffp-contract=off -fwrapv -fno-math-errno"
    target = f"--target=amdgcn-amd-amdhsa -mcpu={chip} -nogpulib -fvisibility=protected"
    clang = [str(LLVM / "clang++"), *f"{flags} {target} -emit-llvm -c -o -".split(), f"-I{KERNELS}"]
    bitcode = subprocess.check_output([*clang, *source])
    result = kiln.compile(bitcode, target=chip, fast_compile=fast, keep_stages=True)
    module, assembly = kiln.Device(f"emu:{chip}").load(result), str(result.stages["asm"])
    given = random.Random(1).randbytes(4 * 4096)
    made = {}
    for name, kernel in result.kernels.items():
        output = array("I", bytes(4 * 512 * 256))
        module[name][2, 128](array("I", given), output)
        body = assembly.partition(f"\n{name}:")[2].partition(".amdhsa_kernel")[0]
        assert kernel.occupancy and any(output), name
        made[name] = Made(
            kernel.registers or 0,
            (kernel.spilled_vgprs or 0) + (kernel.spilled_sgprs or 0),
            kernel.occupancy.waves_per_simd or 0,
            len(re.findall(r"^\t[a-z]", body, re.MULTILINE)),
            output.tobytes(),
        )
    return made, sum(result.timings.values())


def keeps_resources(usual: Made, quick: Made) -> bool:
    return quick.waves == usual.waves and quick.spills <= usual.spills


def show_cost(what: str, pairs: list[tuple[Made, Made]], speed: float) -> None:
    registers = statistics.geometric_mean(b.registers / a.registers for a, b in pairs)
    lengths = [b.instructions / a.instructions for a, b in pairs]
    print(
        f"{what}: {len(pairs)} kernels, {speed:.2f}x as fast; registers {registers - 1:+.1%}, "
        f"instructions {statistics.geometric_mean(lengths) - 1:+.1%} "
        f"(worst {max(lengths) - 1:+.0%}); "
        f"occupancy lower in {sum(b.waves < a.waves for a, b in pairs)}, "
        f"higher in {sum(b.waves > a.waves for a, b in pairs)}; "
        f"more spills in {sum(b.spills > a.spills for a, b in pairs)}"
    )


def show_gain(source: Path, chip: str) -> None:
    """Against kiln's own default, by CPU time."""
    ways = ((), ("--fast-compile",))
    actions = [kiln_compile(source, "-t", chip, "--no-cache", *way) for way in ways]
    usual_time, quick_time = race(actions, 3, clock=cpu_seconds)
    show_ratio(f"{source.stem}, {chip}", quick_time, "kiln's default", usual_time)
    for action, way in zip(actions, ("default", "fast"), strict=True):
        action()
        report = json.loads(subprocess.check_output([KILN, "info", "--json", WORK / "kiln.out"]))
        (kernel,) = report["modules"][0]["kernels"]
        figures = "{spilled_vgprs} spills, {stack_bytes} B of stack, {code_bytes} B of code"
        print(f"  {way}: {figures.format(**kernel)}")


def blowups() -> None:
    """--fast-compile on kernels that take long."""
    for chip in ("gfx942", "gfx1100"):
        show_gain(LARGE / chip / "matmul_256x256.ll", chip)
    show_gain(LARGE / "gfx1100/attention_128.ll", "gfx1100")
    show_gain(ROOT / "bench/workloads/src/slices.ll", "gfx942")


def fast() -> None:
    """--fast-compile."""
    large = workload("large.amd.mlir")
    ours, peer = race([kiln_compile(large, "--no-cache", "--fast-compile"), mlir_opt(large)], 41)
    show_ratio("large --fast-compile", ours, "mlir-opt", peer, 2)

    unseen, wrong = [], 0
    for kind, source in SOURCES.items():
        for chip in CHIPS:
            (usual, usual_time), (quick, quick_time) = (
                make(source, chip, f) for f in (False, True)
            )
            pairs = [(usual[name], quick[name]) for name in usual]
            show_cost(f"{kind}, {chip}", pairs, usual_time / quick_time)
            unseen += pairs if kind.startswith("unseen") else []
            wrong += sum(a.output != b.output for a, b in pairs)
    kept = statistics.mean(keeps_resources(*pair) for pair in unseen)
    show_figure("unseen: same occupancy, no new spills", f"{kept:.1%}", "95%", kept >= 0.95)
    show_figure("results that differ, emulated", str(wrong), "0", wrong == 0)
