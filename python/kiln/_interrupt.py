"""Lets Ctrl-C through while the library works."""

import _thread
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# A signal that another thread takes does not wake the main one, so that has to look.
_LOOK_SECONDS = 0.05
_STOP_SECONDS = 2.0

# The system's IDs of the last threads whose work is done.
_ending: deque[int] = deque(maxlen=8)


def _let_threads_end() -> None:
    """From Python 3.12, `fork` warns of any other thread, even one that is about to go."""
    deadline = time.monotonic() + _LOOK_SECONDS
    for thread in tuple(_ending):
        while os.path.exists(f"/proc/self/task/{thread}") and time.monotonic() < deadline:
            time.sleep(1e-4)
    _ending.clear()


os.register_at_fork(before=_let_threads_end)


def interruptibly(work: Callable[[], T], cancel: Callable[[], object]) -> T:
    """Returns `work()`. If a signal handler raises meanwhile, calls `cancel` and raises that.

    Python runs handlers only in the main thread, and only outside C calls, so that thread
    hands the work to another and waits.
    """
    if _thread.get_ident() != threading.main_thread().ident:
        return work()
    results: list[T] = []
    errors: list[BaseException] = []
    done = _thread.allocate_lock()
    done.acquire()

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)
        _ending.append(_thread.get_native_id())
        done.release()

    try:
        try:
            _thread.start_new_thread(run, ())
        except RuntimeError:  # Python is shutting down, or the process has too many threads.
            run()
        while not done.acquire(timeout=_LOOK_SECONDS):
            pass
    except BaseException:
        # Again and again, since a device cancels only what has begun.
        deadline = time.monotonic() + _STOP_SECONDS
        while not results and not errors and time.monotonic() < deadline:
            cancel()
            done.acquire(timeout=_LOOK_SECONDS)
        raise
    if errors:
        raise errors.pop()
    return results.pop()
