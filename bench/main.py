"""The benchmarks. Run them with bench/run."""

import argparse
import os
import shutil
from pathlib import Path

import chart
from binaries import binaries
from bindings import python
from caching import batch, cache
from compiling import amd, memory, nvidia, server, warm
from emulation import emulation
from fast_compile import fast
from harness import RATIOS, WORK, prepare
from scaling import scale
from sources import hip

COMPILING = (amd, server, nvidia, warm, fast, cache, hip, memory, batch, scale)
GROUPS = {group.__name__: group for group in (*COMPILING, binaries, emulation, python)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description="Runs kiln beside its peers.")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of: {', '.join(GROUPS)}")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the ratios as SVG")
    arguments = parser.parse_args()
    chosen = arguments.groups or list(GROUPS)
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
        for ratio in RATIOS:
            ratio.group = ratio.group or name
    if arguments.chart and (ahead := [ratio for ratio in RATIOS if ratio.goal or ratio.ratio >= 1]):
        arguments.chart.write_text(chart.draw(ahead))


if __name__ == "__main__":
    main()
