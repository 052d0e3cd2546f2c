"""Listing the kernels of shipped libraries."""

import json
import re
import resource
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from harness import KILN, LLVM, ROOT, WORK, command, cuda_root, race, show_figure, show_ratio

ROCSPARSE = Path("/usr/lib/x86_64-linux-gnu/librocsparse.so.0")


def lists_within(megabytes: int, library: Path) -> int:
    """The rows that info prints under a cap on private memory; 0 if it fails."""

    def cap() -> None:
        # Heap, stacks and anonymous mappings count, and a mapped file does not.
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))

    done = subprocess.run([KILN, "info", library], capture_output=True, preexec_fn=cap)
    return 0 if done.returncode else done.stdout.split(b"\n\n")[1].count(b"\n") - 1


def rocsparse() -> None:
    folder = WORK / "offloading"
    folder.mkdir(exist_ok=True)
    # llvm-objdump writes the images beside its input.
    link = folder / ROCSPARSE.name
    link.symlink_to(ROCSPARSE)

    def peer() -> None:
        command(LLVM / "llvm-objdump", "--offloading", link)()
        command(LLVM / "llvm-readelf", "--notes", *folder.glob("*amdgcn*"))()

    ours, as_json, theirs = race(
        [command(KILN, "info", ROCSPARSE), command(KILN, "info", ROCSPARSE, "--json"), peer], 1
    )
    shutil.rmtree(folder)
    show_ratio("librocsparse", ours, "objdump and readelf", theirs, 10)
    show_ratio("librocsparse, --json", as_json, "objdump and readelf", theirs)
    rows = lists_within(300, ROCSPARSE)
    show_figure("kernels listed within 300 MB", str(rows), "88137", rows == 88137)
    enough = next((cap for cap in range(100, 300, 20) if lists_within(cap, ROCSPARSE)), None)
    show_figure("private memory, to the next 20 MB", f"{enough} MB", "300 MB", enough is not None)


Figures = Counter[tuple[str, str, int, int, int]]


def figures_of_cuobjdump(cuobjdump: Path, library: Path) -> Figures:
    figures: Figures = Counter()
    usage = subprocess.check_output([cuobjdump, "-res-usage", library], text=True)
    for part in usage.split("arch = ")[1:]:
        chip = part.split()[0]
        row = r"Function (\S+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)"
        for name, registers, stack, shared in re.findall(row, part):
            # From sm_90 on, it counts the kilobyte that CUDA reserves.
            reserved = 1024 if int(chip[3:].rstrip("af")) >= 90 and int(shared) else 0
            figures[chip, name, int(registers), int(stack), int(shared) - reserved] += 1
    return figures


def figures_of_kiln(library: Path) -> Figures:
    report = json.loads(subprocess.check_output([KILN, "info", library, "--json"]))
    return Counter(
        (module["target"], k["name"], k["registers"], k["stack_bytes"], k["shared_bytes"])
        for module in report["modules"]
        if module["format"] == "cubin"
        for k in module["kernels"]
    )


def cuda_library(library: Path) -> None:
    cuobjdump = Path(shutil.which("cuobjdump") or ROOT / ".deps/cuda/bin/cuobjdump")
    ours, theirs = figures_of_kiln(library), figures_of_cuobjdump(cuobjdump, library)
    agreeing = f"{(ours & theirs).total()} of {(ours | theirs).total()}"
    show_figure(f"{library.name}, agreeing", agreeing, "all", bool(ours) and ours == theirs)
    info = (KILN, "info", library)
    peer = command(cuobjdump, "-res-usage", library)
    times = race([command(*info), command(*info, "--json"), peer], 21)
    show_ratio(library.name, times[0], "cuobjdump", times[2], 3)
    show_ratio(f"{library.name}, --json with PTX", times[1], "cuobjdump", times[2])


def binaries() -> None:
    """`kiln info` on shipped libraries, which are in the page cache."""
    if ROCSPARSE.exists():
        rocsparse()
    else:
        print("librocsparse: skipped; install Debian's librocsparse0")
    for name in ("libcurand", "libcublas"):
        if found := sorted(cuda_root().glob(f"lib*/{name}.so.*")):
            cuda_library(found[0])
        else:
            print(f"{name}: skipped; the CUDA toolkit does not have it")
