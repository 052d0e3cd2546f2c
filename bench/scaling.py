"""Time and memory at ten times the usual size."""

import re
import subprocess
import sys

from harness import KILN, WORK, Word, show_figure, workload

# A child starts with its parent's peak, so a small process is put in between.
MEASURE = """import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(status != 0)"""


def measure(*words: Word) -> tuple[float, float]:
    """The seconds of the quicker of two runs, and the peak MB of its largest process."""
    helper: list[Word] = [sys.executable, "-S", "-c", MEASURE, KILN, *words]
    runs = [subprocess.check_output(helper).split() for _ in range(2)]
    return min((float(seconds), float(size)) for seconds, size in runs)


def show_growth(what: str, usual: tuple[float, float], tenfold: tuple[float, float]) -> None:
    ratio = tenfold[0] / usual[0]
    figure = f"{usual[0]:.2f} s, {usual[1]:.0f} MB to {tenfold[0]:.2f} s, {tenfold[1]:.0f} MB"
    show_figure(what, f"{figure}: {ratio:.1f}x", "at most 15x", ratio <= 15)


def tenfold(name: str) -> Word:
    """The workload with ten copies of each kernel in its one module."""
    text = workload(f"{name}.amd.ll").read_text()
    own = re.compile(r"^define .*?^}\n|^@[^\n]*\n", re.MULTILINE | re.DOTALL)
    definitions = "".join(own.findall(text))
    names = set(re.findall(r"^(?:define [^@]*)?(@[\w.]+)", definitions, re.MULTILINE))

    def renamed(copy: int) -> str:
        return re.sub(
            r"@[\w.]+", lambda m: f"{m[0]}_{copy}" if m[0] in names else m[0], definitions
        )

    path = WORK / f"{name}-tenfold.ll"
    path.write_text(text + "".join(map(renamed, range(9))))
    return path


def patch_half(kernels: int) -> tuple[float, float]:
    """Patches every other kernel of an image with a longer one."""
    paths = []
    for name, step, stores in (("image", 1, 1), ("edit", 2, 50)):
        body = "store volatile i32 1, ptr addrspace(1) %p\n" * stores
        source = WORK / f"{name}.ll"
        source.write_text(
            "".join(
                f"define amdgpu_kernel void @k{n}(ptr addrspace(1) %p) {{\n{body}ret void\n}}\n"
                for n in range(0, kernels, step)
            )
        )
        paths.append(source.with_suffix(".hsaco"))
        measure("compile", source, "-t", "gfx90a", "-o", paths[-1])
    return measure("patch", "--no-cache", paths[0], "--with", paths[1], "-o", WORK / "patched")


def scale() -> None:
    """Ten times the module, the kernels and the library."""
    compile_one = ("compile", "--no-cache", "-t", "gfx90a", "-o", WORK / "scaled.hsaco")
    for name, *options in (("large",), ("many64",), ("many64", "--split")):
        sources = (workload(f"{name}.amd.ll"), tenfold(name))
        show_growth(
            " ".join([name, *options]), *(measure(*compile_one, s, *options) for s in sources)
        )

    show_growth("patch of half the kernels", patch_half(500), patch_half(5000))

    library = WORK / "libraries.a"
    rocrand = "/usr/lib/x86_64-linux-gnu/librocrand.so.1"
    subprocess.run(["ar", "qcS", library, *[rocrand] * 10], check=True)
    show_growth("info on librocrand", measure("info", rocrand), measure("info", library))
    library.unlink()
