"""The corpus: kernels from Triton and rocPRIM."""

import statistics
from pathlib import Path

from harness import (
    KILN,
    LLVM,
    RELEASED_KILN,
    ROOT,
    WORK,
    Action,
    code_of,
    command,
    cpu_seconds,
    kiln_compile,
    race,
    show_ratio,
)

# clang 22 cannot read what later releases write.
TRITON = ROOT / ".deps/corpus/triton-3.6"
LARGE = ROOT / ".deps/corpus/large"
LENIENT = "-Wno-missing-template-arg-list-after-template-kw"


def clang_compile(source: Path, chip: str) -> Action:
    target = ("--target=amdgcn-amd-amdhsa", f"-mcpu={chip}", "-nogpulib", "-Wno-override-module")
    return command(LLVM / "clang", *target, "-O3", source, "-o", WORK / "peer.hsaco")


def require_clangs_code(binary: Path, source: Path) -> None:
    if code_of(binary) != code_of(WORK / "peer.hsaco"):
        raise RuntimeError(f"{source}: kiln's code is not that of clang")


def compare(source: Path, chip: str, rounds: int) -> list[float]:
    """The milliseconds of kiln and of clang, which must make the same code."""
    ours = kiln_compile(source, "-t", chip, "--no-cache")
    times = race([ours, clang_compile(source, chip)], rounds)
    require_clangs_code(WORK / "kiln.out", source)
    return times


def show_mean(what: str, pairs: list[list[float]]) -> None:
    ours, peer = (statistics.geometric_mean(times) for times in zip(*pairs, strict=True))
    show_ratio(what, ours, "clang", peer)


def corpus() -> None:
    """The command, uncached, from unoptimised IR; geometric means. The code must equal clang's."""
    times: dict[str, list[list[float]]] = {}
    for source in sorted(TRITON.glob("*/*.ll")):
        times.setdefault(source.stem, []).append(compare(source, source.parent.name, 3))
    for name, pairs in times.items():
        ours, peer = (statistics.geometric_mean(one) for one in zip(*pairs, strict=True))
        print(f"  {name:<32}{ours:9.2f} ms  {'clang':<22}{peer:9.2f} ms {peer / ours:6.2f}x")
    large = {name for name in times if "matmul" in name or "attention" in name}
    for what, names in (("matmuls and attention", large), ("other kernels", times.keys() - large)):
        show_mean(f"Triton, {what}", [pair for name in names for pair in times[name]])

    ir = WORK / "primitives.ll"
    lenient = f"--clang-option={LENIENT}"
    source = ROOT / "corpus/primitives.hip"
    command(KILN, "compile", source, "-t", "gfx90a", lenient, "--emit", "linked", "-o", ir)()
    show_mean("rocPRIM, from IR", [compare(ir, "gfx90a", 3)])
    print(f"The code of all {sum(map(len, times.values())) + 1} modules is that of clang.")


def triton() -> None:
    """Matmuls and attention for gfx942, uncached, by CPU time. The code must equal clang's."""
    builds = {"": KILN}
    if RELEASED_KILN.exists():
        builds[", release"] = RELEASED_KILN
    else:
        print("The release build: skipped, since build-release/ does not exist")
    sources = [*TRITON.glob("gfx942/*matmul*"), *TRITON.glob("gfx942/*attention*")]
    times: dict[str, list[float]] = {}
    for source in sorted(sources) + sorted(LARGE.glob("gfx942/*")):
        request = ("compile", source, "-t", "gfx942", "--no-cache")
        actions = [
            clang_compile(source, "gfx942"),
            command(KILN, *request, "--fast-compile", "-o", WORK / "fast.out"),
            *(command(kiln, *request, "-o", WORK / f"out{name}") for name, kiln in builds.items()),
        ]
        # With only three rounds, the ratio varies by a fifth from run to run.
        peer, fast, *ours = times[source.stem] = race(actions, 9, clock=cpu_seconds)
        for name in builds:
            require_clangs_code(WORK / f"out{name}", source)
        ratios = "".join(
            f" {peer / one:.2f}x{name};" for name, one in zip(builds, ours, strict=True)
        )
        print(
            f"  {source.stem:<20}clang {peer:7.0f} ms {ratios} {peer / fast:.2f}x, --fast-compile"
        )
    means = [statistics.geometric_mean(column) for column in zip(*times.values(), strict=True)]
    spilling = times["matmul_256x256"]
    for column, (name, goal) in enumerate(zip(builds, (1.6, 1.8), strict=False), 2):
        show_ratio(f"all {len(times)}{name}", means[column], "clang", means[0], goal)
        show_ratio(f"256 by 256, spilling{name}", spilling[column], "clang", spilling[0], 2.5)
    show_ratio(f"all {len(times)}, --fast-compile", means[1], "clang", means[0])
