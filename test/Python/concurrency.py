# REQUIRES: python-packages
# RUN: %venv %s
"""Threads, fork, pools and Ctrl-C."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import kiln
from expect import raises
from kilntest import ENDLESS, SQUARE, case, children, state_of, wait_until


def variant(number):
    source = SQUARE.read_text().replace("%x, %x", f"%x, {number}.0")
    return kiln.compile(source, target="gfx942", no_cache=True)


def busy_workers(pid):
    return [child for child in children(pid) if state_of(child) == "R"]


def interrupt(call):
    """Has a program make `call`, and sends it SIGINT while a worker is at it."""
    program = f"""if True:
        import kiln, sys
        endless = {ENDLESS!r}
        kiln.compile("s_endpgm", target="gfx942", no_cache=True)
        print("ready", flush=True)
        sys.stdin.readline()
        try:
            {call}
        except KeyboardInterrupt:
            print("stopped", flush=True)
        sys.stdin.readline()
        print(len(kiln.compile("s_nop 1\\ns_endpgm", target="gfx942").binary) > 0)
    """
    with subprocess.Popen(
        [sys.executable, "-B", "-c", program],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == "ready\n"
        # A worker still tidying up after the first compile would pass for a busy one.
        wait_until(lambda: not busy_workers(process.pid))
        print(file=process.stdin, flush=True)
        workers = wait_until(lambda: busy_workers(process.pid))
        process.send_signal(signal.SIGINT)
        assert process.stdout.readline() == "stopped\n"
        wait_until(lambda: all(state_of(worker) != "R" for worker in workers))
        assert process.communicate("\n")[0] == "True\n" and process.returncode == 0


def main():
    expected = [variant(number).binary for number in range(24)]
    assert len(set(expected)) == 24

    @case
    def eight_threads():
        with ThreadPoolExecutor(8) as pool:
            assert [result.binary for result in pool.map(variant, range(24))] == expected

    @case
    def python_runs_during_a_compile():
        before = set(children(os.getpid()))
        with kiln.Session(target="gfx942") as session, ThreadPoolExecutor(1) as pool:
            compiling = pool.submit(session.compile, ENDLESS)
            # Only this thread can end that compile, and it needs the GIL to do so.
            (worker,) = wait_until(lambda: set(children(os.getpid())) - before)
            os.kill(worker, signal.SIGKILL)
            raises(kiln.CompileError, "compiler process", compiling.result)

    @case
    def after_fork_while_another_thread_compiles():
        stop = threading.Event()

        def keep_compiling():
            while not stop.is_set():
                assert variant(0).binary == expected[0]

        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(keep_compiling)
            try:
                for number in range(8):
                    if (pid := os.fork()) == 0:
                        os._exit(variant(number).binary != expected[number])
                    assert os.waitpid(pid, 0)[1] == 0
            finally:
                stop.set()
            running.result()

    @case
    def pools():
        for method in ("fork", "spawn", "forkserver"):
            with multiprocessing.get_context(method).Pool(2) as pool:
                results = pool.map(variant, range(24))
                raises(kiln.CompileError, "expected", lambda: pool.apply(variant, ["x"]))
            assert [result.binary for result in results] == expected
            assert "v_mul_f32" in results[7].stages["asm"]

    @case
    def ctrl_c():
        interrupt("kiln.compile(endless, target='gfx942')")
        interrupt(
            "list(kiln.compile_many([endless + f'; {n}' for n in range(99)], target='gfx942'))"
        )

    @case
    def at_exit():
        program = "import atexit, kiln; atexit.register(lambda: print(kiln.compile('s_endpgm', target='gfx942').target))"  # noqa: E501
        assert subprocess.check_output([sys.executable, "-B", "-c", program]) == b"gfx942\n"


if __name__ == "__main__":
    main()
