"""The corpus: kernels from Triton and rocPRIM."""

import statistics
import subprocess
from pathlib import Path

from harness import KILN, LLVM, ROOT, WORK, command, kiln_compile, race, show_ratio

# clang 22 cannot read what later releases write.
TRITON = ROOT / ".deps/corpus/triton-3.6"


def code_of(binary: Path) -> bytes:
    code = WORK / "code.bin"
    objcopy = [str(LLVM / "llvm-objcopy"), f"--dump-section=.text={code}", str(binary), "/dev/null"]
    subprocess.run(objcopy, check=True)
    return code.read_bytes()


def compare(source: Path, chip: str, rounds: int) -> list[float]:
    """The milliseconds of kiln and of clang, which must make the same code."""
    target = ("--target=amdgcn-amd-amdhsa", f"-mcpu={chip}", "-nogpulib", "-Wno-override-module")
    clang = command(LLVM / "clang", *target, "-O3", source, "-o", WORK / "peer.hsaco")
    times = race([kiln_compile(source, "-t", chip, "--no-cache"), clang], rounds)
    if code_of(WORK / "kiln.out") != code_of(WORK / "peer.hsaco"):
        raise RuntimeError(f"{source}: kiln's code for {chip} is not that of clang")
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
    lenient = "--clang-option=-Wno-missing-template-arg-list-after-template-kw"
    source = ROOT / "corpus/primitives.hip"
    command(KILN, "compile", source, "-t", "gfx90a", lenient, "--emit", "linked", "-o", ir)()
    show_mean("rocPRIM, from IR", [compare(ir, "gfx90a", 3)])
    print(f"The code of all {sum(map(len, times.values())) + 1} modules is that of clang.")
