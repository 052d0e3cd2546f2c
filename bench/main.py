"""The benchmarks. Run them with bench/run."""

import argparse
import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

from harness import (
    KILN,
    LLVM,
    ROOT,
    WORK,
    Action,
    Word,
    command,
    cuda_root,
    kiln_compile,
    mlir_opt,
    prepare,
    race,
    show_figure,
    show_ratio,
    tool_path,
    workload,
)
from libraries import Comgr, Kiln, for_older_llvm, worker_memory

ROUNDS = {"tiny": 41, "medium": 31, "large": 15}


def amd() -> None:
    """The command, uncached, to a gfx90a code object."""
    for name, goal in (("tiny", 2.8), ("medium", 2.0), ("large", 1.15)):
        mlir, llvm = workload(f"{name}.amd.mlir"), workload(f"{name}.amd.ll")
        clang = command(
            LLVM / "clang",
            *("--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-O3", "-nogpulib"),
            *("-Xclang", "-mlink-builtin-bitcode", "-Xclang", WORK / "rocm/amdgcn/bitcode/ocml.bc"),
            *library_constants(),
            *(llvm, "-o", WORK / "peer.hsaco"),
        )
        from_mlir = kiln_compile(mlir, "--no-cache")
        from_llvm = kiln_compile(llvm, "--no-cache", "-t", "gfx90a")
        times = race([from_mlir, mlir_opt(mlir), from_llvm, clang], ROUNDS[name])
        show_ratio(f"{name}, MLIR", times[0], "mlir-opt", times[1], goal)
        show_ratio(f"{name}, LLVM IR", times[2], "clang", times[3])


def library_constants() -> list[str]:
    """Has clang link the constants that ocml reads, and no larger library."""
    names = "unsafe_math_off finite_only_off daz_opt_off correctly_rounded_sqrt_on isa_version_90a"
    files = [f"{WORK}/rocm/amdgcn/bitcode/oclc_{name}.bc" for name in names.split()]
    return [
        word for file in files for word in ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", file)
    ]


def nvidia() -> None:
    """The command, uncached, to an sm_90 cubin."""
    for name, rounds in ROUNDS.items():
        mlir = workload(f"{name}.nv.mlir")
        with_program = kiln_compile(mlir, "--no-cache", "--cuda-path", cuda_root())
        times = race([kiln_compile(mlir, "--no-cache"), with_program, mlir_opt(mlir)], rounds)
        show_ratio(f"{name}, default", times[0], "mlir-opt", times[2])
        show_ratio(f"{name}, with the ptxas program", times[1], "mlir-opt", times[2])


def warm() -> None:
    """An uncached call to a warm library."""
    extra = 8
    kiln = Kiln({"no-cache": "1"})
    for name, goal in (("tiny", 5.0), ("medium", 1.8)):
        one = workload(f"{name}.amd.mlir")
        first, body = one.read_text().rstrip().removesuffix("}").split("\n", 1)
        copies = [body.replace(f"@{name} ", f"@m{n} ") for n in range(extra + 1)]
        many = WORK / "many-modules.amd.mlir"
        many.write_text("\n".join([first, *copies, "}"]))

        def compile_several(source: bytes = one.read_bytes()) -> None:
            for _ in range(extra):
                kiln.compile(source)

        serial = "--mlir-disable-threading"
        times = race([compile_several, mlir_opt(one, serial), mlir_opt(many, serial)], 15)
        one_more = (times[2] - times[1]) / extra
        show_ratio(f"{name}, MLIR", times[0] / extra, "mlir-opt, one more", one_more, goal)
    kiln.close()
    warm_comgr()


def warm_comgr() -> None:
    if not Comgr.PREFIX.exists():
        print("comgr: skipped, since it comes from conda-forge and there is no conda client")
        return
    ocml = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", f"{tool_path('AMD device')}/ocml.bc"]
    kiln = Kiln({"no-cache": "1", "target": "gfx90a"})
    for name in ("tiny", "medium"):
        source = for_older_llvm(workload(f"{name}.amd.ll").read_text())
        libraries = ocml + library_constants() if b"__ocml" in source else []
        comgr = Comgr("gfx90a", ["-O3", "-nogpulib", "-mcode-object-version=5", *libraries])
        times = race([partial(kiln.compile, source), partial(comgr.compile, source)], 61)
        show_ratio(f"{name}, LLVM IR", times[0], "comgr", times[1])
    kiln.close()


def memory() -> None:
    """The resident memory of one worker."""
    kiln = Kiln({"no-cache": "1"})
    for name in ROUNDS:
        for vendor in ("amd", "nv"):
            kiln.compile(workload(f"{name}.{vendor}.mlir").read_bytes())
    peak = worker_memory()[2]
    show_figure("peak, all workloads, both vendors", f"{peak:.0f} MB", "under 200 MB", peak < 200)
    kiln.close()

    kiln = Kiln({"no-cache": "1"})
    tiny = workload("tiny.amd.mlir").read_text()
    samples = []
    for index in range(5000):
        kiln.compile(tiny.replace("saxpy", f"k{index}").replace("(8 :", f"({index} :").encode())
        if index in (1499, 4999):
            samples.append(worker_memory())
    kiln.close()
    (first_pid, early, _), (last_pid, late, _) = samples
    steady = first_pid == last_pid and late - early < 2
    show_figure("after 1,500 and 5,000 compiles", f"{early:.0f}, {late:.0f} MB", "steady", steady)


def cache() -> None:
    """Cache hits, and --split."""
    tiny, many = workload("tiny.amd.mlir"), workload("many64.amd.mlir")
    hit, peer = race([kiln_compile(tiny), mlir_opt(tiny)], 41)
    show_ratio("tiny, hit from the command", hit, "mlir-opt", peer, 25)

    kiln = Kiln({})
    (hit,) = race([partial(kiln.compile, tiny.read_bytes())], 2001)
    show_figure("tiny, hit in the library", f"{hit:.3f} ms", "under 0.2 ms", hit < 0.2)
    kiln.close()

    edited = WORK / "edited.amd.mlir"
    constants = count(1000)

    def edit_one_kernel() -> None:
        head, mark, rest = many.read_text().partition("@gelu0(")
        changed = rest.replace("constant(8 : i32)", f"constant({next(constants)} : i32)", 1)
        if not mark or changed == rest:
            raise RuntimeError("many64 no longer has the constant to edit")
        edited.write_text(head + mark + changed.replace(" = llvm.shl ", " = llvm.mul ", 1))

    actions = [kiln_compile(edited, "--split"), kiln_compile(many, "--split", "--no-cache", "-j2")]
    times = race([*actions, mlir_opt(many)], 21, before=edit_one_kernel)
    show_ratio("many64 --split, one kernel edited", times[0], "mlir-opt", times[2], 10)
    show_ratio("many64 --split, all, two cores", times[1], "mlir-opt", times[2], 1.6)


def run_batch(jobs: int) -> tuple[float, float]:
    """The seconds and the command's peak MB for distinct jobs on an empty cache."""
    folder = WORK / "batch"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    tiny = workload("tiny.amd.ll").read_text()
    with (folder / "jobs.jsonl").open("w") as lines:
        for index in range(jobs):
            (folder / f"{index}.ll").write_text(tiny.replace("saxpy", f"k{index}"))
            job = {"input": f"{index}.ll", "target": "gfx90a", "output": f"out/{index}.hsaco"}
            print(json.dumps(job), file=lines)
    start = time.perf_counter()
    words = [str(KILN), "batch", "jobs.jsonl", "--cache-dir", "cache"]
    peak = 0.0
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with open(f"/proc/{process.pid}/status") as status:
                peak = max([peak, *(int(x.split()[1]) / 1024 for x in status if "VmHWM" in x)])
            time.sleep(0.02)
    if process.returncode != 0:
        raise RuntimeError("the batch failed")
    return time.perf_counter() - start, peak


def batch() -> None:
    """How `kiln batch` scales."""
    before, large, after = run_batch(1000), run_batch(10000), run_batch(1000)
    small = (before[0] + after[0]) / 2
    ratio = large[0] / small
    times = f"{small:.1f}, {large[0]:.1f} s: {ratio:.1f}x"
    show_figure("time, 1,000 and 10,000 jobs", times, "at most 11x", ratio <= 11)
    sizes = f"{before[1]:.1f}, {large[1]:.1f} MB"
    show_figure("memory, 1,000 and 10,000 jobs", sizes, "the same", large[1] < before[1] * 1.1)


NINE = "gfx900 gfx906 gfx908 gfx1010 gfx1030 gfx1100 gfx1101 gfx1102 gfx1103".split()  # noqa: SIM905


def hip_flags(chip: str) -> list[Word]:
    wave_size = 64 if chip.startswith("gfx9") else 32
    return [
        *(LLVM / "clang++", "-x", "hip", "-O3", f"--offload-arch={chip}", "-cuid=square"),
        f"-D__AMDGCN_WAVEFRONT_SIZE={wave_size}",
        f"--rocm-device-lib-path={tool_path('AMD device')}",
    ]


def step_by_step(source: Path) -> list[Action]:
    """From HIP through assembly to a program, with one tool call for each step."""
    steps, ids, inputs = [], ["host-x86_64-unknown-linux-gnu"], ["--input=/dev/null"]
    for chip in NINE:
        base = WORK / chip
        assembler = (LLVM / "clang", "--target=amdgcn-amd-amdhsa", f"-mcpu={chip}", "-c")
        steps += [
            command(*hip_flags(chip), "--cuda-device-only", "-S", source, "-o", f"{base}.s"),
            command(*assembler, f"{base}.s", "-o", f"{base}.o"),
            command(LLVM / "ld.lld", "-shared", f"{base}.o", "-o", f"{base}.hsaco"),
        ]
        ids.append(f"hipv4-amdgcn-amd-amdhsa--{chip}")
        inputs.append(f"--input={base}.hsaco")
    bundle, host = WORK / "square.hipfb", WORK / "host.s"
    bundler = (LLVM / "clang-offload-bundler", "--type=o", "--bundle-align=4096")
    embed = ("-Xclang", "-fcuda-include-gpubinary", "-Xclang", bundle)
    return [
        *steps,
        command(*bundler, f"--targets={','.join(ids)}", *inputs, f"--output={bundle}"),
        command(*hip_flags(NINE[0]), "--cuda-host-only", *embed, "-S", source, "-o", host),
        command(LLVM / "clang++", host, "-lamdhip64", "-o", WORK / "peer-square"),
    ]


def hip() -> None:
    """From HIP source, just after an edit to its kernel."""
    source, constants = WORK / "square.hip", count(2)

    def edit_kernel() -> None:
        original = (ROOT / "examples/square.hip").read_text()
        source.write_text(original.replace("* in[i];", f"* in[i] + {next(constants)};"))

    def in_turn(steps: list[Action]) -> Action:
        return lambda: [step() for step in steps]

    device_only = ("--cuda-device-only", "--no-gpu-bundle-output", "-c")
    clang = command(*hip_flags("gfx90a"), *device_only, source, "-o", WORK / "peer.hsaco")
    times = race([kiln_compile(source, "-t", "gfx90a"), clang], 11, before=edit_kernel)
    show_ratio("square.hip to a code object", times[0], "clang", times[1], 3.5)

    folder = WORK / "asm"
    files = [folder / "host.s", *(folder / f"square-{chip}.s" for chip in NINE)]
    ours = [
        command(KILN, "compile", source, "-t", ",".join(NINE), "--emit", "asm", "-o", folder),
        command(KILN, "compile", source, "--emit", "host-asm", "-o", files[0]),
        command(KILN, "compile", *files, "--emit", "exe", "-o", WORK / "square"),
    ]
    times = race([in_turn(ours), in_turn(step_by_step(source))], 3, before=edit_kernel)
    show_ratio("nine targets, through assembly", times[0], "30 tool calls", times[1], 4)


GROUPS: dict[str, Callable[[], None]] = {
    group.__name__: group for group in (amd, nvidia, warm, memory, cache, batch, hip)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description="Runs kiln beside its peers.")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of: {', '.join(GROUPS)}")
    chosen = parser.parse_args().groups or list(GROUPS)
    if unknown := set(chosen) - set(GROUPS):
        parser.error(f"unknown group: {', '.join(unknown)}")
    for name in [name for name in os.environ if name.startswith("KILN_")]:
        del os.environ[name]
    shutil.rmtree(WORK, ignore_errors=True)
    os.environ["KILN_CACHE_DIR"] = str(WORK / "cache")
    prepare()
    for name in chosen:
        print(f"\n{name}: {GROUPS[name].__doc__}")
        GROUPS[name]()


if __name__ == "__main__":
    main()
