"""Many compiles, here or on an executor."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator, Iterable, Mapping, Sized
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, overload

from ._errors import CompileError
from ._job import Job
from ._request import Option, Outcome, Pairs, Request, Source, pairs_of
from ._result import Result
from ._session import shared, warn_of

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future


class DaskClient(Protocol):
    def get_executor(self, **options: Any) -> Any: ...


JobLike: TypeAlias = "Job | Mapping[str, Any] | Source"

# Enough to keep a large cluster busy, without holding every job's files at once.
_REMOTE_BACKLOG = 4096


class _Local:
    """Threads that wait for the shared session's worker processes."""

    def __init__(self, common: Mapping[str, Option]) -> None:
        from concurrent.futures import ThreadPoolExecutor

        wanted = str(common.get("jobs") or os.environ.get("KILN_JOBS", ""))
        # The library reports a bad value.
        threads = int(wanted) if wanted.isdecimal() else 0
        threads = threads or len(os.sched_getaffinity(0))
        # While one thread is in Python, a spare one keeps its worker busy.
        self._pool = ThreadPoolExecutor(2 * threads, "kiln")
        self.backlog = 8 * threads
        self._running: set[Request] = set()

    def submit(self, job: Job, pairs: Pairs) -> Future[Outcome | CompileError]:
        request = Request("compile", job._inputs, pairs)
        self._running.add(request)
        return self._pool.submit(self._run, request)

    def _run(self, request: Request) -> Outcome:
        try:
            return request.run(shared._handle())
        finally:
            self._running.discard(request)

    def stop(self) -> None:
        for request in self._running.copy():
            request.cancel()
        self._pool.shutdown(cancel_futures=True)


class _Remote:
    backlog = _REMOTE_BACKLOG

    def __init__(self, executor: Executor | DaskClient) -> None:
        # Dask would hash each job to name its task, and merge equal ones.
        self._executor: Executor = (
            executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor
        )

    def submit(self, job: Job, pairs: Pairs) -> Future[Outcome | CompileError]:
        from concurrent.futures import Future

        from ._parcel import Parcel, compile_on_node

        try:
            parcel = Parcel(job, pairs)
        except CompileError as error:
            failed: Future[Outcome | CompileError] = Future()
            failed.set_result(error)
            return failed
        return self._executor.submit(compile_on_node, parcel)

    def stop(self) -> None:
        """The executor is its owner's to shut down."""


def _job_of(given: JobLike) -> Job:
    if isinstance(given, Job):
        return given
    return Job(**given) if isinstance(given, Mapping) else Job(given)


def _progress_bar(wanted: bool | None, jobs: Iterable[JobLike]) -> Any:
    if wanted is None:
        from importlib.util import find_spec

        watched = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
        # Run from a build folder, the package has not brought tqdm along.
        wanted = bool(watched and find_spec("tqdm"))
    if not wanted:
        return None
    from tqdm import tqdm

    return tqdm(total=len(jobs) if isinstance(jobs, Sized) else None, desc="compiling", unit="job")


def _finished(
    jobs: Iterable[JobLike], runner: _Local | _Remote, common: Mapping[str, Option]
) -> Generator[Result | CompileError, None, None]:
    pending: dict[Future[Outcome | CompileError], tuple[int, Job, Pairs]] = {}
    done: SimpleQueue[Future[Outcome | CompileError]] = SimpleQueue()

    def take() -> Result | CompileError:
        future = done.get()
        index, job, pairs = pending.pop(future)
        try:
            outcome = future.result()
        except CompileError as error:
            outcome = error
        finished = (
            outcome if isinstance(outcome, CompileError) else shared._result_of(job, pairs, outcome)
        )
        finished.job, finished.index = job, index
        return finished

    try:
        for index, job in enumerate(map(_job_of, jobs)):
            options = {key.replace("-", "_"): value for key, value in job.options.items()}
            pairs = pairs_of({**common, **options})
            future = runner.submit(job, pairs)
            pending[future] = index, job, pairs
            future.add_done_callback(done.put)
            while len(pending) >= runner.backlog or not done.empty():
                yield take()
        while pending:
            yield take()
    finally:
        for future in pending:
            future.cancel()
        runner.stop()


@overload
def compile_many(
    jobs: Iterable[JobLike],
    /,
    executor: Executor | DaskClient | None = None,
    *,
    return_exceptions: Literal[False] = False,
    progress: bool | None = None,
    **options: Option,
) -> Generator[Result, None, None]: ...


@overload
def compile_many(
    jobs: Iterable[JobLike],
    /,
    executor: Executor | DaskClient | None = None,
    *,
    return_exceptions: bool,
    progress: bool | None = None,
    **options: Option,
) -> Generator[Result | CompileError, None, None]: ...


def compile_many(
    jobs: Iterable[JobLike],
    /,
    executor: Executor | DaskClient | None = None,
    *,
    return_exceptions: bool = False,
    progress: bool | None = None,
    **options: Option,
) -> Generator[Result | CompileError, None, None]:
    """Yields each job's result as it finishes, with the job as `job` and its position as `index`.

    A job is a `Job`, a dict of its arguments, or just a source; `options` are defaults for all.
    `executor` is any `concurrent.futures.Executor` or a Dask client; without one, local workers
    compile. The first failure is raised, unless `return_exceptions` has failures yielded too.
    The progress bar shows by default on a terminal and in a notebook.
    """
    if isinstance(jobs, str | bytes | Mapping):
        raise TypeError("compile_many takes a list or another iterable of jobs")
    stream = _finished(jobs, _Local(options) if executor is None else _Remote(executor), options)
    bar = _progress_bar(progress, jobs)
    try:
        for finished in stream:
            if bar is not None:
                bar.update()
            if isinstance(finished, Result):
                warn_of(finished.report)
            elif not return_exceptions:
                finished.args = (f"job {finished.index}: {finished}",)
                raise finished
            yield finished
    finally:
        stream.close()
        if bar is not None:
            bar.close()
