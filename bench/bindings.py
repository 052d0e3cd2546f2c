"""What the Python package adds to the library."""

import os
import statistics
import subprocess
import sys

import kiln
from harness import BUILD, race, show_figure, show_ratio, workload
from libraries import Kiln

IMPORT = "import time; t = time.perf_counter(); import kiln; print(time.perf_counter() - t)"


def python() -> None:
    """Importing the package, and a compile that is in the cache."""
    package = str(BUILD / "python")
    # Without site, none of the modules that kiln needs has been imported already.
    words = [sys.executable, "-S", "-X", f"pycache_prefix={BUILD / 'pycache'}", "-c", IMPORT]
    variables = {**os.environ, "PYTHONPATH": package, "PYTHONDONTWRITEBYTECODE": ""}
    times = [1000 * float(subprocess.check_output(words, env=variables)) for _ in range(22)]
    taken = statistics.median(times[1:])
    show_figure("import kiln", f"{taken:.1f} ms", "under 30 ms", taken < 30)

    bare = Kiln({"target": "gfx942"})
    for name in ("tiny", "medium"):
        source = workload(f"{name}.amd.ll").read_text()

        def through_package(source: str = source) -> bytes:
            return kiln.compile(source, target="gfx942").binary

        def through_c(source: bytes = source.encode()) -> None:
            bare.compile(source)

        ours, floor = race([through_package, through_c], 2001)
        show_figure(f"cached kiln.compile, {name}", f"{ours:.3f} ms", "under 0.5 ms", ours < 0.5)
        show_ratio("  beside the bare call", ours, "kiln_run", floor)
    bare.close()
