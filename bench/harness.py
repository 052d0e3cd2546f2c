"""Timing, and the files and tools that the benchmarks share."""

import contextlib
import ctypes
import os
import resource
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
WORK = BUILD / "bench-work"
KILN = BUILD / "bin" / "kiln"
RELEASED_KILN = ROOT / "build-release/bin/kiln"
LLVM = Path(subprocess.check_output(["llvm-config-22", "--bindir"], text=True).strip())

NINE = "gfx900 gfx906 gfx908 gfx1010 gfx1030 gfx1100 gfx1101 gfx1102 gfx1103".split()  # noqa: SIM905

Word = str | Path
Action = Callable[[], object]


@dataclass
class Ratio:
    what: str
    peer: str
    ratio: float
    goal: float | None
    # The lowest and the highest of several runs.
    span: tuple[float, float]
    group: str = ""


RATIOS: list[Ratio] = []


def command(*words: Word) -> Action:
    """An action that runs a program, with less overhead than `subprocess`."""
    arguments = [str(word) for word in words]
    log, flags = WORK / "last-errors.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC
    quiet = [
        (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
        (os.POSIX_SPAWN_OPEN, 2, str(log), flags, 0o666),
    ]
    environment = dict(os.environ)

    def run() -> None:
        pid = os.posix_spawn(arguments[0], arguments, environment, file_actions=quiet)
        if os.waitpid(pid, 0)[1] != 0:
            raise RuntimeError(f"failed: {' '.join(arguments)}\n{log.read_text()}")

    return run


def cpu_seconds() -> float:
    """Of all the processes started so far. It waits for those that outlive their parent."""
    pr_set_child_subreaper = 36
    ctypes.CDLL(None).prctl(pr_set_child_subreaper, 1)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def race(
    actions: Sequence[Action],
    rounds: int,
    before: Action | None = None,
    clock: Callable[[], float] = time.perf_counter,
) -> list[float]:
    """Each action's median milliseconds.

    They take turns, so that a change in the machine's speed hits all alike.
    The first round only warms up.
    """
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(rounds + 1):
        if before:
            before()
        for action, taken in zip(actions, times, strict=True):
            start = clock()
            action()
            taken.append((clock() - start) * 1000)
    return [statistics.median(taken[1:]) for taken in times]


def code_of(binary: Path, section: str = ".text") -> bytes:
    code = WORK / "code.bin"
    command(LLVM / "llvm-objcopy", f"--dump-section={section}={code}", binary, os.devnull)()
    return code.read_bytes()


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def judge(ratio: float, goal: float | None) -> str:
    return f"  goal {goal:g}x {verdict(ratio >= goal)}" if goal else ""


def show_ratio(what: str, kiln: float, peer: str, other: float, goal: float | None = None) -> None:
    ratio = other / kiln
    RATIOS.append(Ratio(what.strip(), peer, ratio, goal, (ratio, ratio)))
    judged = judge(ratio, goal)
    print(f"{what:<34}{kiln:9.2f} ms  {peer:<22}{other:9.2f} ms {ratio:6.2f}x{judged}", flush=True)


def show_figure(what: str, figure: str, goal: str, met: bool) -> None:
    print(f"{what:<34}{figure:>12}  goal {goal} {verdict(met)}", flush=True)


def tool_path(tool: str) -> Path:
    """Where `kiln doctor` finds a tool, so that the peers use the same one."""
    report = subprocess.check_output([KILN, "doctor"], text=True)
    line = next(line for line in report.splitlines() if line.startswith(tool))
    return Path(line[line.index("/") :])


def cuda_root() -> Path:
    return tool_path("libdevice").parents[2]


def workload(name: str) -> Path:
    return WORK / "workloads" / name


def prepare() -> None:
    """Generates the workloads, and a ROCm-shaped folder for `mlir-opt`."""
    subprocess.run([ROOT / "bench/workloads/generate", WORK / "workloads"], check=True)
    links = {"amdgcn/bitcode": tool_path("AMD device"), "llvm/bin/ld.lld": LLVM / "ld.lld"}
    for name, target in links.items():
        link = WORK / "rocm" / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(target)


def mlir_opt(source: Path, *options: Word) -> Action:
    toolkit = cuda_root() if ".nv." in source.name else WORK / "rocm"
    to_binary = f"--gpu-module-to-binary=toolkit={toolkit} format=bin"
    return command(LLVM / "mlir-opt", source, to_binary, *options, "-o", WORK / "peer.mlir")


def kiln_compile(source: Path, *options: Word) -> Action:
    return command(KILN, "compile", source, *options, "-o", WORK / "kiln.out")
