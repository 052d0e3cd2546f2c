"""The cache, --split and batches."""

import json
import shutil
import subprocess
import time
from functools import partial
from itertools import count

from harness import KILN, WORK, kiln_compile, mlir_opt, race, show_figure, show_ratio, workload
from libraries import Kiln


def cache() -> None:
    """Cache hits, and --split."""
    tiny, many = workload("tiny.amd.mlir"), workload("many64.amd.mlir")
    hit, peer = race([kiln_compile(tiny), mlir_opt(tiny)], 41)
    show_ratio("tiny, hit from the command", hit, "mlir-opt", peer, 25)

    kiln = Kiln({})
    (hit,) = race([partial(kiln.compile, tiny.read_bytes())], 2001)
    show_figure("tiny, hit in the library", f"{hit:.3f} ms", "under 0.2 ms", hit < 0.2)
    kiln.close()

    edited = WORK / "edited.amd.mlir"
    constants = count(1000)

    def edit_one_kernel() -> None:
        head, mark, rest = many.read_text().partition("@gelu0(")
        changed = rest.replace("constant(8 : i32)", f"constant({next(constants)} : i32)", 1)
        if not mark or changed == rest:
            raise RuntimeError("many64 no longer has the constant to edit")
        edited.write_text(head + mark + changed.replace(" = llvm.shl ", " = llvm.mul ", 1))

    actions = [kiln_compile(edited, "--split"), kiln_compile(many, "--split", "--no-cache", "-j2")]
    times = race([*actions, mlir_opt(many)], 21, before=edit_one_kernel)
    show_ratio("many64 --split, one kernel edited", times[0], "mlir-opt", times[2], 10)
    show_ratio("many64 --split, all, two cores", times[1], "mlir-opt", times[2], 1.6)


def run_batch(jobs: int) -> tuple[float, float]:
    """The seconds and the command's peak private MB for distinct jobs on an empty cache."""
    folder = WORK / "batch"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    tiny = workload("tiny.amd.ll").read_text()
    with (folder / "jobs.jsonl").open("w") as lines:
        for index in range(jobs):
            (folder / f"{index}.ll").write_text(tiny.replace("saxpy", f"k{index}"))
            job = {"input": f"{index}.ll", "target": "gfx90a", "output": f"out/{index}.hsaco"}
            print(json.dumps(job), file=lines)
    start = time.perf_counter()
    words = [str(KILN), "batch", "jobs.jsonl", "--cache-dir", "cache"]
    peak = 0.0
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with open(f"/proc/{process.pid}/status") as status:
                peak = max([peak, *(int(x.split()[1]) / 1024 for x in status if "RssAnon" in x)])
            time.sleep(0.02)
    if process.returncode != 0:
        raise RuntimeError("the batch failed")
    return time.perf_counter() - start, peak


def batch() -> None:
    """How `kiln batch` scales."""
    before, large, after = run_batch(1000), run_batch(10000), run_batch(1000)
    small = (before[0] + after[0]) / 2
    ratio = large[0] / small
    times = f"{small:.1f}, {large[0]:.1f} s: {ratio:.1f}x"
    show_figure("time, 1,000 and 10,000 jobs", times, "at most 11x", ratio <= 11)
    sizes = f"{before[1]:.1f}, {large[1]:.1f} MB"
    show_figure("memory, 1,000 and 10,000 jobs", sizes, "within 1 MB", large[1] < before[1] + 1)
