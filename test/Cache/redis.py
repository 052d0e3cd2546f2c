# RUN: %python %s
# REQUIRES: redis-server
"""A real Redis on loopback, and servers that misbehave."""

import contextlib
import signal
import socket
import subprocess
import threading
import time

from batches import jobs, outputs
from kilntest import SQUARE, case, read, run, wait_until

PASSWORD = "p@ss:w/rd"


def listener():
    server = socket.create_server(("127.0.0.1", 0))
    return server, server.getsockname()[1]


def cli(port, *words):
    command = ["redis-cli", "-p", str(port), "--no-auth-warning", "-a", PASSWORD, "-n", "3", *words]
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


@contextlib.contextmanager
def redis():
    unused, port = listener()
    unused.close()
    options = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--requirepass", PASSWORD]
    with subprocess.Popen(["redis-server", *options], stdout=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: cli(port, "ping") == ["PONG"])
            yield server, port, f"redis://:p%40ss:w%2Frd@localhost:{port}/3"
        finally:
            server.kill()


def on_machine(name, url, status=0):
    """Whether the result was cached, and the warnings."""
    request = (SQUARE, "-t", "gfx900,gfx942", "--cache-dir", name, "-o", f"{name}-out", "--json")
    done = run("kiln", "compile", *request, "--remote-cache", url, status=status, timeout=60)
    assert not any(secret in done.stdout + done.stderr for secret in ("p@ss", "p%40ss", "hunter2"))
    return '"cached": false' not in done.stdout, done.stderr.splitlines()


@case
def machines_share_results():
    with redis() as (_, port, url):
        assert on_machine("a", url) == (False, []) and on_machine("b", url) == (True, [])
        assert read("a-out/square-gfx942.hsaco") == read("b-out/square-gfx942.hsaco")

        keys = cli(port, "keys", "kiln:*")
        assert len(keys) == 2
        for key in keys:
            cli(port, "setrange", key, "500", "damage")
        cached, (warning,) = on_machine("c", url)
        assert not cached and "damaged" in warning
        assert on_machine("d", url) == (True, [])

        _, (warning,) = on_machine("e", f"redis://default:hunter2@127.0.0.1:{port}")
        assert "password was not accepted" in warning
    assert "takes redis://" in on_machine("f", "http://:hunter2@localhost", status=2)[1][0]


@case
def a_server_that_dies_or_stalls_in_mid_batch_costs_one_warning():
    for fate in (signal.SIGKILL, signal.SIGSTOP):
        run("rm", "-rf", "out", "cache")
        jobs(40)
        with redis() as (server, port, url):
            command = ["kiln", "batch", "jobs.jsonl", "--remote-cache", url]
            batch = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
            wait_until(lambda: outputs() >= 2)
            server.send_signal(fate)
            (warning,) = batch.communicate(timeout=120)[1].splitlines()
        assert batch.returncode == 0 and outputs() == 40
        assert f"remote cache redis://localhost:{port}" in warning and "without it" in warning


@case
def an_absent_or_strange_server_costs_one_warning():
    def answer(server, chunks):
        with contextlib.suppress(OSError), server.accept()[0] as client:
            for chunk in chunks:
                client.sendall(chunk)
                time.sleep(0.1)

    dripping = [b"$1000\r\n"] + [b"x"] * 1000
    for index, chunks in enumerate([None, [b"HTTP/1.1 400\r\n"], [b"*2000000000\r\n"], dripping]):
        server, port = listener()
        if chunks:
            threading.Thread(target=answer, args=(server, chunks), daemon=True).start()
        else:
            server.close()
        _, (warning,) = on_machine(f"m{index}", f"redis://127.0.0.1:{port}")
        assert "going on without it" in warning
