"""Lets Ctrl-C through while the library works.

Python runs signal handlers only in the main thread, and only outside C calls. So that thread
hands each call to a helper, and waits.
"""

import _thread
import os
import sys
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import TypeVar

T = TypeVar("T")

# A signal that another thread takes does not wake the main one, so that has to look.
_LOOK_SECONDS = 0.05
_STOP_SECONDS = 2.0


class _Helper:
    """A thread that is kept, since starting one takes longer than a cached compile."""

    def __init__(self) -> None:
        self.tasks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._id = 0
        _thread.start_new_thread(self._serve, ())

    def _serve(self) -> None:
        self._id = _thread.get_native_id()
        while task := self.tasks.get():
            task()
            del task  # What it refers to must not live until the next one.

    def retire(self, wait_seconds: float = 0) -> None:
        self.tasks.put(None)
        deadline = time.monotonic() + wait_seconds
        while time.monotonic() < deadline and os.path.exists(f"/proc/self/task/{self._id}"):
            time.sleep(1e-4)


_idle: list[_Helper] = []


def _take_idle() -> _Helper | None:
    try:
        return _idle.pop()
    except IndexError:
        return None


def _retire_helpers() -> None:
    """From Python 3.12, `fork` warns of any other thread."""
    while helper := _take_idle():
        helper.retire(_STOP_SECONDS)


os.register_at_fork(before=_retire_helpers, after_in_child=_idle.clear)


def _find_helper() -> _Helper | None:
    if _thread.get_ident() != threading.main_thread().ident or sys.is_finalizing():
        return None
    try:
        return _take_idle() or _Helper()
    except RuntimeError:  # Python is shutting down, or the process has too many threads.
        return None


def interruptibly(work: Callable[[], T], cancel: Callable[[], object]) -> T:
    """Returns `work()`. If a signal handler raises meanwhile, calls `cancel` and raises that."""
    if not (helper := _find_helper()):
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
        helper.tasks.put(run)
        while not done.acquire(timeout=_LOOK_SECONDS):
            pass
    except BaseException:
        helper.retire()
        # Again and again, since a device cancels only what has begun.
        deadline = time.monotonic() + _STOP_SECONDS
        while not results and not errors and time.monotonic() < deadline:
            cancel()
            done.acquire(timeout=_LOOK_SECONDS)
        raise
    _idle.append(helper)
    if errors:
        raise errors.pop()
    return results.pop()
