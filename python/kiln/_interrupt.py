"""Lets Ctrl-C through while the library works."""

import _thread
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# A signal that another thread takes does not wake the main one, so that has to look.
_LOOK_SECONDS = 0.05
_STOP_SECONDS = 2.0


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
        done.release()

    try:
        try:
            _thread.start_new_thread(run, ())
        except RuntimeError:  # Python is shutting down, or the process has too many threads.
            run()
        while not done.acquire(timeout=_LOOK_SECONDS):
            pass
    except BaseException:
        cancel()
        if not results and not errors:
            done.acquire(timeout=_STOP_SECONDS)
        raise
    if errors:
        raise errors.pop()
    return results.pop()
