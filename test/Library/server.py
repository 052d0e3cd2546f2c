# RUN: %python %s
"""--server: the same results from borrowed workers, and no harm from a broken server."""

import contextlib
import os
import signal
import socket
import stat
import subprocess
from pathlib import Path

from kilntest import (
    BUILD,
    ENDLESS,
    INPUTS,
    SQUARE,
    busy_worker,
    case,
    children,
    read,
    report,
    run,
    state_of,
    wait_until,
    write,
)

COMPILE = ("kiln", "compile", "--no-cache", "-t", "gfx942")


def status(*options):
    return report("server", "status", *options)


@contextlib.contextmanager
def server():
    """Starts one by using it, and yields its process ID."""
    try:
        assert_compiles()
        yield status()["pid"]
    finally:
        run("kiln", "server", "stop")


def assert_compiles(*options):
    run(*COMPILE, SQUARE, *options, "-o", "alone.hsaco")
    assert run(*COMPILE, SQUARE, *options, "--server", "-o", "served.hsaco").stderr == ""
    assert read("served.hsaco") == read("alone.hsaco")


def start_endless(pid):
    command = subprocess.Popen([*COMPILE, write("endless.s", ENDLESS), "--server"])
    return command, busy_worker(pid)


@case
def commands_share_a_worker_until_the_server_stops():
    assert not status()["running"]
    with server() as pid:
        (worker,) = children(pid)
        assert_compiles()
        assert children(pid) == [worker] and status()["loans"] == 2
        assert_compiles("--mllvm=-enable-misched=0")
        assert status()["idle_workers"] == 2
        assert stat.S_IMODE(Path(status()["socket"]).parent.stat().st_mode) == 0o700
        assert not status("--cache-dir", "other")["running"]
    wait_until(lambda: state_of(pid) == state_of(worker) == "Z")
    assert not os.path.exists(status()["socket"])


@case
def each_command_has_its_own_folder_and_variables():
    with server():
        write("sub/in.ll", SQUARE.read_text())
        variables = {**os.environ, "KILN_SERVER": "1", "KILN_DUMP": "dump"}
        run(*COMPILE, "in.ll", cwd="sub", env=variables)
        assert Path("sub/in.hsaco").exists() and list(Path("sub/dump").glob("*/gfx942/4-asm.s"))
        assert status()["loans"] == 2


@case
def commands_that_start_together_start_one_server():
    commands = [subprocess.Popen([*COMPILE, SQUARE, "--server", "-o", f"{n}.co"]) for n in range(6)]
    assert [command.wait() for command in commands] == [0] * 6
    with server():
        assert status()["loans"] == 7


@case
def a_failure_costs_the_server_only_that_worker():
    with server() as pid:
        bad = INPUTS / "bad/libcall_f64.ll"
        alone = run(*COMPILE, bad, status=1).stderr
        assert run(*COMPILE, bad, "--server", status=1).stderr == alone
        assert_compiles()
        command, worker = start_endless(pid)
        command.kill()
        command.wait()
        wait_until(lambda: state_of(worker) == "Z")
        assert_compiles()
        os.kill(children(pid)[0], signal.SIGKILL)
        assert_compiles()
        assert status()["pid"] == pid


@case
def a_command_goes_on_when_its_borrowed_worker_dies():
    with server() as pid:
        command, worker = start_endless(pid)
        os.kill(worker, signal.SIGKILL)
        (own,) = wait_until(lambda: children(command.pid))
        command.kill()
        command.wait()
        wait_until(lambda: state_of(own) == "Z")


@case
def a_dead_or_frozen_server_does_no_harm():
    with server() as pid:
        os.kill(pid, signal.SIGSTOP)
        assert_compiles()
        assert "does not answer" in run("kiln", "server", "status", status=1).stderr
        (worker,) = children(pid)
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: state_of(pid) == state_of(worker) == "Z")
        assert_compiles()
        assert status()["pid"] != pid


@case
def a_folder_that_others_can_enter_is_not_used():
    folder = Path(status()["socket"]).parent
    folder.chmod(0o755)
    assert_compiles()
    assert list(folder.iterdir()) == []
    assert "other users have access" in run("kiln", "server", "status", status=1).stderr
    folder.chmod(0o700)


@case
def nonsense_does_not_stop_the_server():
    with server() as pid:
        path = Path(status()["socket"])
        folder = os.open(path.parent, os.O_RDONLY)
        for nonsense in (b"\xff" * 64, b"\x03" + b"\0" * 7 + b"abc", b"\x09"):
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(f"/proc/self/fd/{folder}/{path.name}")
                client.sendall(nonsense)
                assert_compiles()
        assert status()["pid"] == pid


@case
def an_idle_server_exits():
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
        listener.listen()
        start = f'exec "$0" socket 0.1 3<&{listener.fileno()} 4<.'
        # The output ends only when the server, which inherits it, does.
        program = BUILD / "libexec/kiln/kiln-server"
        run("bash", "-c", start, program, pass_fds=[listener.fileno()], timeout=60)
    assert not os.path.exists("socket")
