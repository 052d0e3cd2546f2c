"""From source, just after an edit."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

from harness import (
    KILN,
    LLVM,
    ROOT,
    WORK,
    code_of,
    command,
    cuda_root,
    kiln_compile,
    race,
    show_ratio,
)
from real_kernels import LENIENT, require_clangs_code
from sources import hip_flags

NUMBERS = count(2)


def editor(original: str, source: Path) -> Callable[[], object]:
    """Each call writes a version with a new number in place of NUMBER."""
    if "NUMBER" not in original:
        raise RuntimeError(f"{source.name} has changed, and the edit no longer fits")
    return lambda: source.write_text(original.replace("NUMBER", str(next(NUMBERS))))


def rocprim() -> None:
    source = WORK / "primitives.hip"
    original = (ROOT / "corpus" / source.name).read_text()
    device_only: tuple[str, ...] = ("--cuda-device-only", "--no-gpu-bundle-output", "-c", LENIENT)
    # Debian's headers leave HIP's fences to its own, older library.
    fences = "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode/hip.bc"
    device_only += ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", fences)
    clang = command(*hip_flags("gfx90a"), *device_only, source, "-o", WORK / "peer.hsaco")
    options = ("-t", "gfx90a", f"--clang-option={LENIENT}")
    ours = kiln_compile(source, *options)

    edit = editor(original.replace("2654435761U", "NUMBER"), source)
    times = race([ours, clang], 5, before=edit)
    require_clangs_code(WORK / "kiln.out", source)
    show_ratio("rocPRIM, host code", times[0], "clang", times[1], 6)

    plus = "[] __device__(unsigned a, unsigned b) { return a + b + NUMBER; }"
    reduce = "rocprim::reduce(scratch, bytes, in, out, size"
    edit = editor(original.replace(reduce, f"{reduce}, {plus}"), source)
    # With a cache of its own, this does not gain from the other's run of the front end.
    elsewhere = ("--cache-dir", WORK / "split-cache", "-o", WORK / "split.out")
    split = command(KILN, "compile", source, *options, "--split", *elsewhere)
    times = race([ours, split, clang], 5, before=edit)
    require_clangs_code(WORK / "kiln.out", source)
    show_ratio("rocPRIM, a kernel", times[0], "clang", times[2], 2)
    show_ratio("rocPRIM, a kernel, --split", times[1], "clang", times[2], 6)

    caches = (WORK / f"empty-{number}" for number in NUMBERS)
    times = race([lambda: kiln_compile(source, *options, "--cache-dir", next(caches))(), clang], 3)
    show_ratio("rocPRIM, with an empty cache", times[0], "clang", times[1])


def cuda() -> None:
    source = WORK / "square.cu"
    original = (ROOT / "examples" / source.name).read_text()
    edit = editor(original.replace("* in[i];", "* in[i] + NUMBER;"), source)
    flags = ("--cuda-device-only", "--offload-arch=sm_90", f"--cuda-path={cuda_root()}", "-O3")
    cubin = WORK / "peer.cubin"
    clang = command(LLVM / "clang++", *flags, "-w", "-c", source, "-o", cubin)
    times = race([kiln_compile(source, "-t", "sm_90"), clang], 11, before=edit)
    section = ".text._Z6squarePfPKfj"
    if code_of(WORK / "kiln.out", section) != code_of(cubin, section):
        raise RuntimeError(f"{source}: kiln's code is not that of clang")
    show_ratio("square.cu, a kernel", times[0], "clang", times[1], 4)


def rebuilds() -> None:
    """Device code after an edit. Without --split, it must equal clang's."""
    rocprim()
    cuda()
