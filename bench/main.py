"""The benchmarks. Run them with bench/run."""

import argparse
import multiprocessing
import os
import shutil
import statistics
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import chart
from binaries import binaries
from bindings import python
from builds import builds
from caching import batch, cache
from checked_launches import checks
from checking import check
from compiling import amd, memory, nvidia, server, warm
from emulation import emulation
from fast_compile import blowups, fast
from harness import RATIOS, WORK, Ratio, judge, prepare
from real_kernels import corpus, triton
from rebuilds import rebuilds
from scaling import scale
from sources import hip

REAL = (triton, rebuilds, builds, corpus)
COMPILING = (amd, server, nvidia, warm, fast, blowups, cache, hip, memory, batch, scale)
GROUPS = {
    group.__name__: group
    for group in (*REAL, *COMPILING, binaries, check, emulation, checks, python)
}


def run_group(name: str) -> list[Ratio]:
    print(f"\n{name}: {GROUPS[name].__doc__}", flush=True)
    GROUPS[name]()
    return [replace(ratio, group=name) for ratio in RATIOS]


def run_once(groups: list[str]) -> list[Ratio]:
    shutil.rmtree(WORK, ignore_errors=True)
    prepare()
    ratios = []
    for name in groups:
        # In a new process, a group finds no worker or cached result that another left.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            ratios += process.submit(run_group, name).result()
    return ratios


def middle_of(runs: Sequence[Ratio]) -> Ratio:
    values = [run.ratio for run in runs]
    return replace(runs[0], ratio=statistics.median(values), span=(min(values), max(values)))


def show_medians(ratios: list[Ratio], runs: int) -> None:
    print(f"\nThe median of {runs} runs, and their range.")
    for entry in ratios:
        low, high = entry.span
        print(
            f"{entry.group:<10}{entry.what:<34}{entry.peer:<22}{entry.ratio:6.2f}x "
            f"({low:.2f} to {high:.2f}){judge(entry.ratio, entry.goal)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description="Runs kiln beside its peers.")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of: {', '.join(GROUPS)}")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the ratios as SVG")
    parser.add_argument("--runs", type=int, default=1, metavar="N", help="repeat, and give medians")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    chosen = arguments.groups or list(GROUPS)
    if unknown := set(chosen) - set(GROUPS):
        parser.error(f"unknown group: {', '.join(unknown)}")
    for name in [name for name in os.environ if name.startswith("KILN_")]:
        del os.environ[name]
    os.environ["KILN_CACHE_DIR"] = str(WORK / "cache")
    runs = [run_once(chosen) for _ in range(arguments.runs)]
    ratios = [middle_of(same) for same in zip(*runs, strict=True)]
    if arguments.runs > 1:
        show_medians(ratios, arguments.runs)
    if arguments.chart and (ahead := [ratio for ratio in ratios if ratio.goal or ratio.ratio >= 1]):
        arguments.chart.write_text(chart.draw(ahead))


if __name__ == "__main__":
    main()
