# REQUIRES: python-packages, redis-server
# RUN: %venv %s
"""1,000 jobs on a Dask scheduler and two workers, each a process of its own on loopback."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import kiln
from distributed import Client
from expect import raises
from kilntest import SQUARE, case, children, wait_until, write

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
# Unless it is told its own address, Dask connects to an outside one to learn it. This ends a
# process before it does.
GUARD = """
import os, sys
def guard(event, arguments):
    if event in ("socket.connect", "socket.bind") and arguments[1][0] not in ("127.0.0.1", "::1"):
        print("not loopback:", event, arguments[1], file=sys.stderr, flush=True)
        os._exit(1)
sys.addaudithook(guard)
"""
DASK = (sys.executable, "-B", "-c", GUARD + "from dask.__main__ import main; main()")
TARGETS = ("gfx90a", "gfx942", "gfx1030", "gfx1100")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def start(stack, name, *words):
    """Each process has its own folder and disk cache."""
    folder = Path(name).absolute()
    folder.mkdir()
    variables = {**os.environ, "KILN_CACHE_DIR": f"{folder}/cache", "TMPDIR": str(folder)}
    log = stack.enter_context(open(folder / "log", "w"))  # noqa: SIM115
    process = subprocess.Popen(words, cwd=folder, env=variables, stdout=log, stderr=log)
    stack.callback(process.wait)
    stack.callback(process.kill)
    return process


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@case
def a_worker_dies_on_the_way():
    exec(GUARD, {})
    text = SQUARE.read_text()
    jobs = [
        kiln.Job(write(f"k{n}.ll", text.replace("%x, %x", f"%x, {n}.5")), target=TARGETS[n % 4])
        for n in range(1000)
    ]
    expected = {one.index: one.binary for one in kiln.compile_many(jobs, no_cache=True)}
    assert len(set(expected.values())) == 1000

    with contextlib.ExitStack() as stack:
        port, redis = free_port(), free_port()
        address = f"tcp://127.0.0.1:{port}"
        start(
            stack,
            "redis",
            "redis-server",
            "--bind",
            "127.0.0.1",
            "--port",
            str(redis),
            "--save",
            "",
        )
        start(stack, "scheduler", *DASK, "scheduler", "--port", str(port), *LOOPBACK)
        wait_until(lambda: listens(port) and listens(redis))
        worker = (*DASK, "worker", address, "--no-nanny", "--nthreads", "1", *LOOPBACK)
        doomed, survivor = (start(stack, name, *worker) for name in ("doomed", "survivor"))
        client = stack.enter_context(Client(address, timeout=60))
        client.wait_for_workers(2, timeout=60)

        results, shared = {}, f"redis://127.0.0.1:{redis}"
        for result in kiln.compile_many(jobs, client, remote_cache=shared):
            assert results.setdefault(result.index, result.binary) is result.binary
            if len(results) == 300:
                # Both have compiled, each in one warm worker.
                assert len(children(doomed.pid)) == 1
                warm = children(survivor.pid)
                doomed.send_signal(signal.SIGKILL)
        assert results == expected
        assert children(survivor.pid) == warm and len(warm) == 1
        assert len(client.nthreads()) == 1

        # What the nodes made is in Redis, for a machine that has compiled none of it.
        assert all(one.cached for one in kiln.compile_many(jobs[:200], remote_cache=shared))
        broken = kiln.compile_many(["define"], client.get_executor(), target="gfx942")
        raises(kiln.CompileError, "job 0: module", lambda: list(broken))
