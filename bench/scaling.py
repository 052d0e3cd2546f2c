"""Time and memory at ten times the usual size."""

import os
import re
import time

from harness import KILN, WORK, Word, show_figure, workload


def measure(*words: Word) -> tuple[float, float]:
    """The seconds of the quickest of three runs, and the peak MB of its largest process."""
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    runs = []
    for _ in range(3):
        start = time.perf_counter()
        pid = os.posix_spawn(
            KILN, [str(word) for word in (KILN, *words)], os.environ, file_actions=quiet
        )
        _, status, usage = os.wait4(pid, 0)
        if status != 0:
            raise RuntimeError(f"failed: kiln {words}")
        runs.append((time.perf_counter() - start, usage.ru_maxrss / 1024))
    return min(runs)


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


def scale() -> None:
    """Ten times the module, the kernels and the library."""
    compile_one = ("compile", "--no-cache", "-t", "gfx90a", "-o", WORK / "scaled.hsaco")
    for name, *options in (("large",), ("many64",), ("many64", "--split")):
        sources = (workload(f"{name}.amd.ll"), tenfold(name))
        show_growth(
            " ".join([name, *options]), *(measure(*compile_one, s, *options) for s in sources)
        )

    library = WORK / "libraries.a"
    rocrand = "/usr/lib/x86_64-linux-gnu/librocrand.so.1"
    if os.spawnlp(os.P_WAIT, "ar", "ar", "qcS", library, *[rocrand] * 10) != 0:
        raise RuntimeError("ar failed")
    show_growth("info on librocrand", measure("info", rocrand), measure("info", library))
    library.unlink()
