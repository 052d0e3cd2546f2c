# RUN: %python %s
"""Crashes, and kills at random moments. KILLS sets how many."""

import os
import random
import re
import signal
import subprocess
import time
from pathlib import Path
from subprocess import DEVNULL

from kilntest import (
    INPUTS,
    SQUARE,
    WORKLOADS,
    case,
    children,
    edit,
    read,
    run,
    state_of,
    wait_until,
)


@case
def a_crash_can_be_replayed():
    folder = Path("it's $(here)").absolute()
    folder.mkdir()
    variables = {**os.environ, "TMPDIR": str(folder)}
    words = ("kiln", "compile", "-t", "gfx942")
    run(*words, INPUTS / "bad/libcall_f64.ll", status=1, env=variables)
    assert list(folder.iterdir()) == []

    errors = run(*words, SQUARE, "--passes=trigger-crash-module", status=1, env=variables).stderr
    (command,) = re.findall(r"note: to replay the crash: (.*)", errors)
    run("bash", "-c", f"ulimit -c 0; exec {command}", status=-signal.SIGABRT)
    (saved,) = folder.glob("*/input.ll")
    assert read(saved) == read(SQUARE)


@case
def random_kills_lose_nothing():
    words = ["kiln", "compile", WORKLOADS / "medium.amd.mlir", "-t", "gfx90a,gfx1030", "-o", "out/"]
    words += ["--dump", "stages", "--replace", "stages", "--strict-replace"]
    run(*words)
    (edited,) = Path("stages").glob("*/gfx90a/2-linked.ll")

    def files():
        found = [*Path("out").iterdir(), *Path("stages").glob("*/*/[0-9]-*")]
        return {path: read(path) for path in found if ".kiln-tmp-" not in path.name}

    # Two edits take turns, so that each run has files to change.
    edits, states = [], []
    for old, new in (("3.000000e+01", "3.100000e+01"), ("3.100000e+01", "3.200000e+01")):
        edit(edited, old, new)
        start = time.monotonic()
        run(*words, "--no-cache")
        duration = time.monotonic() - start
        edits.append(read(edited))
        states.append(files())
    assert states[0] != states[1]

    chance, kills, turn = random.Random(1), 0, 0
    while kills < int(os.environ.get("KILLS", 20)):
        turn += 1
        edited.write_bytes(edits[turn % 2])
        cache = ["--cache-dir", f"cache-{turn}"]
        command = subprocess.Popen([*words, *cache], stdout=DEVNULL, stderr=DEVNULL)
        # Files are written at the end, so that gets most of the kills.
        time.sleep(duration * chance.triangular(0, 1.1, 0.95))
        workers = children(command.pid)
        hit_worker = bool(workers) and chance.random() < 0.3
        try:
            if hit_worker:
                os.kill(chance.choice(workers), signal.SIGKILL)
            else:
                command.send_signal(chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT]))
        except ProcessLookupError:
            pass
        kills += command.wait() != 0
        wait_until(lambda workers=workers: all(state_of(worker) == "Z" for worker in workers))

        assert read(edited) == edits[turn % 2]
        left = files()
        assert left.keys() == states[0].keys()
        assert all(data in (states[0][path], states[1][path]) for path, data in left.items())
        # No file of kiln's passes for an edit, and no cache entry is wrong.
        run(*words, *cache)
        assert files() == states[turn % 2]
