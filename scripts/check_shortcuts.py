"""Compares binaries made with and without kiln's shortcuts in LLVM.

usage: PYTHONPATH=build/python python3 scripts/check_shortcuts.py [--random COUNT] [FILE...]

It compiles seeded random kernels, and any files that are given, for one chip of each family. The
plain build also generates a module's code in one piece, so the joining of kernels is compared too.
"""

import argparse
import random
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import kiln
from check_random_kernels import device_ir, source_of, statement

CHIPS = "gfx900,gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1201"


def random_kernel(seed: int) -> str:
    chance = random.Random(seed)
    ir = device_ir(source_of([statement(chance) for _ in range(chance.choice((10, 10, 40)))]))
    # With few registers, the allocator has to evict and to spill.
    limit = chance.choice((32, 48, 256))
    return ir.replace("attributes #0 = {", f'attributes #0 = {{ "amdgpu-num-vgpr"="{limit}"')


def compare(given: Path | int, chips: list[str]) -> Counter[str]:
    source = given if isinstance(given, Path) else random_kernel(given)
    if isinstance(given, int):
        chips = [chips[given % len(chips)]]
    counts: Counter[str] = Counter()
    for chip in chips:
        build = partial(kiln.compile, source, target=chip, no_cache=True, jobs=2)
        if isinstance(given, Path):
            build = partial(build, include=[given.parent])
        try:
            plain = build(mllvm=["-kiln-shortcuts=off"])
        except kiln.Error as error:
            print(f"{given}, {chip}: left out: {str(error).splitlines()[0]}", flush=True)
            counts["left out"] += 1
            continue
        counts["builds"] += len(plain.kernels)
        counts["spilling"] += sum(bool(one.spilled_vgprs) for one in plain.kernels.values())
        counts["kernels"] = max(counts["kernels"], len(plain.kernels))
        if build().binary != plain.binary:
            print(f"{given}, {chip}: the binaries differ", flush=True)
            counts["different"] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE")
    parser.add_argument("--random", type=int, default=1000, metavar="COUNT")
    parser.add_argument("--chips", default=CHIPS)
    arguments = parser.parse_args()
    inputs = [*arguments.files, *range(arguments.random)]
    with ProcessPoolExecutor() as processes:
        each = processes.map(partial(compare, chips=arguments.chips.split(",")), inputs)
        total = sum(each, Counter[str]())
    print(
        f"{total['kernels']} kernels in {total['builds']} builds, of which {total['spilling']} "
        f"spill; {total['different']} modules differ, and {total['left out']} did not compile"
    )
    sys.exit(1 if total["different"] or not total["builds"] else 0)


if __name__ == "__main__":
    main()
