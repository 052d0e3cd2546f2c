"""The actions."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from ._diff import Diff
from ._errors import CompileError, CompileWarning, Error
from ._job import Job
from ._library import Handle, api, word_array
from ._report import Diagnostic, Kernel
from ._request import Input, Option, Outcome, Pairs, Request, Source, input_of, pairs_of, told_apart
from ._result import Result, is_bitcode

_PACKAGE = os.path.dirname(__file__)


def warn_of(report: dict[str, Any]) -> None:
    """Issues the report's warnings, at the line that called into kiln."""
    for diagnostic in map(Diagnostic, report["diagnostics"]):
        if diagnostic.severity != "warning":
            continue
        level, frame = 1, sys._getframe()
        while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE + os.sep):
            level, frame = level + 1, frame.f_back
        warnings.warn(str(diagnostic).replace("warning: ", "", 1), CompileWarning, level)


def _comparable(side: Source | dict[str, Any]) -> Source:
    """A result stands for its binary, or else for its report."""
    if isinstance(side, Result):
        try:
            return side.binary
        except Error:
            side = side.report
    if not isinstance(side, dict):
        return side
    import json

    return json.dumps(side).encode()


class Session:
    """Default options, caches and warm workers, for any number of threads and across `fork`.

    The functions of the module `kiln` are the methods of one shared session. A session
    reads the environment on its first use.
    """

    def __init__(self, **defaults: Option) -> None:
        self._defaults = pairs_of(defaults)
        self._opened: dict[None, Handle] = {}

    def compile(
        self, source: Source | Sequence[Source], *, name: str | None = None, **options: Option
    ) -> Result:
        """Compiles text, bytes, a Path or an MLIR module, or a list of them.

        `name` stands for a source that is no file in messages, and names its module.
        """
        job = Job(source, name=name)
        job.options = options
        pairs = pairs_of(options)
        try:
            outcome = self._run("compile", job._inputs, pairs)
        except CompileError as error:
            if isinstance(source, str) and "\n" not in source and os.path.isfile(source):
                error.args = (f"{error}\nnote: a string is source text; pass Path({source!r})",)
            raise
        return self._result_of(job, pairs, outcome)

    def info(self, *files: Source, **options: Option) -> Result:
        """The kernels of GPU binaries, or of the programs and libraries that hold them."""
        return Result(self._read("info", files, options))

    def kernel_info(self, isa_text: Source, **options: Option) -> dict[str, Kernel]:
        """The figures of each kernel in AMD assembly, from whichever LLVM-based compiler."""
        source = input_of(isa_text, None if isinstance(isa_text, os.PathLike) else "isa.s")
        return Result(self._run("info", [source], pairs_of(options))).kernels

    def diff(
        self, old: Source | dict[str, Any], new: Source | dict[str, Any], **options: Option
    ) -> Diff:
        """What changed between two binaries or saved reports, kernel by kernel."""
        return Diff(self._read("diff", (_comparable(old), _comparable(new)), options).report)

    def extract(self, file: Source, **options: Option) -> dict[str, bytes]:
        """Each device image, by a name."""
        return self._read("extract", (file,), options).artifacts

    def disasm(self, file: Source, **options: Option) -> str:
        """Assembly that `compile` and `patch` take back, for one image.

        With a folder as `output`, several images go into files, and the text is empty.
        """
        texts = self._read("disasm", (file,), options).artifacts
        if len(texts) > 1:
            raise Error(
                f"{len(texts)} images fit; choose one with target=, kernel= or image=, or name "
                f"a folder with output=. They begin with: {', '.join(list(texts)[:8])}"
            )
        return b"".join(texts.values()).decode(errors="surrogateescape")

    def patch(self, file: Source, *edited: Source, **options: Option) -> bytes:
        """A copy of `file`, with the edited assembly, PTX or binaries in it."""
        (patched,) = self._read("patch", (file, *edited), options).artifacts.values()
        return patched

    def check(self, *files: Source, **options: Option) -> Result:
        """Looks for missing waits and hazards in AMD code. Its `findings` raise nothing.

        With `fix=True`, the result's `artifacts["fixed"]` is the repaired file.
        """
        return Result(self._read("check", files, options))

    def explain(self, file: Source, **options: Option) -> Result:
        """Why each kernel takes its registers, in its `explanation`."""
        return Result(self._read("explain", (file,), options))

    def close(self) -> None:
        """Stops the workers once the calls in progress have ended. A later call starts anew."""
        self._opened.clear()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (None if self is shared else self._defaults,)

    def _handle(self) -> Handle:
        # No lock, which a fork could leave held: of two that race here, one's is dropped.
        return self._opened.get(None) or self._opened.setdefault(
            None, Handle(api().session_create(word_array(self._defaults)), api().session_destroy)
        )

    def _run(self, action: str, inputs: list[Input], pairs: Pairs) -> Outcome:
        outcome = Request(action, inputs, pairs).run(self._handle())
        warn_of(outcome.report)
        return outcome

    def _read(self, action: str, files: Sequence[Source], options: dict[str, Option]) -> Outcome:
        inputs = told_apart([input_of(file, takes_paths=True) for file in files])
        return self._run(action, inputs, pairs_of(options))

    def _result_of(self, job: Job, pairs: Pairs, outcome: Outcome) -> Result:
        kept = dict(self._defaults + pairs).get("keep-stages") == "1"
        last = next(iter(outcome.artifacts), "").rpartition("/")[2]
        # A second compile can be checked only against bytes that it gives again: a gpu.binary
        # holds compile times, and bitcode is what the name of an output file asks for.
        repeats = last != "mlir" and not any(map(is_bitcode, outcome.artifacts.values()))
        again = _Recompile(self, job._inputs, pairs, last) if repeats and not kept else None
        result = Result(outcome, again)
        result.job = job
        return result


class _Recompile:
    """The same compile with its stages kept, and no file written. Unlike a closure, it pickles."""

    def __init__(self, session: Session, inputs: list[Input], pairs: Pairs, emit: str) -> None:
        self.session, self.inputs, self.pairs, self.emit = session, inputs, pairs, emit

    def __call__(self) -> Outcome:
        pairs = [pair for pair in self.pairs if pair[0] not in ("output", "depfile", "dump")]
        pairs += [("emit", self.emit), ("keep-stages", "1")]
        return Request("compile", self.inputs, pairs).run(self.session._handle())


def _restore(defaults: Pairs | None) -> Session:
    if defaults is None:
        return shared
    session = Session()
    session._defaults = defaults
    return session


shared = Session()
