# RUN: %python %s
"""Crashes, a full disk, and kills at random moments. KILLS sets how many."""

import os
import random
import re
import shutil
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path
from subprocess import DEVNULL

from kilntest import (
    BUILD,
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
def a_worker_takes_no_job_from_a_driver_that_died_as_it_started():
    ours, theirs = socket.socketpair()
    ours.sendall(struct.pack("<Q", 3) + b"job")
    ours.close()
    # Had it read that job, it would refuse it with status 1.
    start = ("bash", "-c", 'exec "$0" 3<&0', BUILD / "libexec/kiln/kiln-worker")
    run(*start, stdin=theirs, start_new_session=True, status=-signal.SIGKILL)


class EditedDump:
    """A compile with a dump. Two edits take turns, so that each run has files to change."""

    def __init__(self):
        self.words = ["kiln", "compile", WORKLOADS / "medium.amd.mlir", "-t", "gfx90a,gfx1030"]
        self.words += ["-o", "out/", "--dump", "stages", "--replace", "stages", "--strict-replace"]
        run(*self.words)
        (self.edited,) = Path("stages").glob("*/gfx90a/2-linked.ll")
        self.edits, self.states = [], []
        for old, new in (("3.000000e+01", "3.100000e+01"), ("3.100000e+01", "3.200000e+01")):
            edit(self.edited, old, new)
            start = time.monotonic()
            run(*self.words, "--no-cache")
            self.duration = time.monotonic() - start
            self.edits.append(read(self.edited))
            self.states.append(self.files())
        assert self.states[0] != self.states[1]
        self.turn = 1

    @staticmethod
    def files():
        found = [*Path("out").iterdir(), *Path("stages").glob("*/*/[0-9]-*")]
        return {path: read(path) for path in found if ".kiln-tmp-" not in path.name}

    def next_command(self):
        self.turn += 1
        self.edited.write_bytes(self.edits[self.turn % 2])
        return self.command()

    def command(self):
        return [*self.words, "--cache-dir", f"cache-{self.turn}"]

    def check_nothing_is_lost(self):
        assert read(self.edited) == self.edits[self.turn % 2]
        left, (first, second) = self.files(), self.states
        assert left.keys() == first.keys()
        assert all(data in (first[path], second[path]) for path, data in left.items())
        # No file of kiln's passes for an edit, and no cache entry is wrong.
        run(*self.command())
        assert self.files() == self.states[self.turn % 2]


@case
def random_kills_lose_nothing():
    dump = EditedDump()
    chance, kills = random.Random(1), 0
    while kills < int(os.environ.get("KILLS", 20)):
        command = subprocess.Popen(dump.next_command(), stdout=DEVNULL, stderr=DEVNULL)
        # Files are written at the end, so that gets most of the kills.
        time.sleep(dump.duration * chance.triangular(0, 1.1, 0.95))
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
        dump.check_nothing_is_lost()


def with_room(size, *words):
    """Whether the command got by with `size` free bytes."""
    if not Path("full-disk.so").exists():
        run("clang", "-shared", "-fPIC", INPUTS / "full-disk.c", "-o", "full-disk.so")
    disk = {"LD_PRELOAD": str(Path("full-disk.so").absolute()), "FREE_BYTES": str(size)}
    done = subprocess.run(words, env={**os.environ, **disk}, capture_output=True, text=True)
    if done.returncode:
        assert done.returncode == 1, done.stderr
        assert re.search(r"\S+: error: cannot write: No space left on device", done.stderr)
    assert not list(Path().rglob(".kiln-tmp-*"))
    return done.returncode == 0


@case
def a_full_disk_loses_no_edit():
    dump, room = EditedDump(), 0
    while not with_room(room, *dump.next_command(), "-j1"):
        assert all(
            read(path) == dump.states[1 - dump.turn % 2][path] for path in Path("out").iterdir()
        )
        dump.check_nothing_is_lost()
        room += 23_000
    assert dump.turn > 10
    dump.check_nothing_is_lost()


@case
def a_full_disk_damages_no_output():
    run("kiln", "compile", SQUARE, "-t", "gfx900,gfx942", "-o", "two.hipfb")
    run("kiln", "disasm", "two.hipfb", "-t", "gfx942", "-o", "edited.s")
    launch = ("square", "--grid=1", "--block=64", "f32[900]", "f32[900]=iota")
    for words in (
        ("compile", SQUARE, "-t", "gfx900,gfx942", "--keep-stages", "--depfile=out/d", "-o", "out"),
        ("extract", "two.hipfb", "-o", "out"),
        ("disasm", "two.hipfb", "-o", "out"),
        ("patch", "two.hipfb", "--with", "edited.s", "-o", "out/patched"),
        ("info", "two.hipfb", "--html", "out/page"),
        ("run", "two.hipfb", *launch, "--save", "out"),
    ):
        Path("out").mkdir()
        run("kiln", *words)
        outputs = list(Path("out").iterdir())
        needed = sum(path.stat().st_size for path in outputs)
        for path in outputs:
            path.write_text("earlier")
        for room in (0, needed // 2, needed - 1):
            assert not with_room(room, "kiln", *words, "--no-cache"), words
            assert {read(path) for path in Path("out").iterdir()} == {b"earlier"}, words
        assert with_room(needed, "kiln", *words, "--no-cache"), words
        shutil.rmtree("out")
