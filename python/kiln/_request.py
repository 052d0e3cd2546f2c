"""Turns Python's values into one `kiln_run`, and takes its result apart."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from ._errors import CompileError
from ._interrupt import interruptibly
from ._library import Handle, api, encode


class MlirObject(Protocol):
    """A module or operation, of whichever package's MLIR bindings."""

    @property
    def operation(self) -> Any: ...


class HasBinary(Protocol):
    @property
    def binary(self) -> bytes: ...


Source: TypeAlias = (
    "str | bytes | bytearray | memoryview | os.PathLike[str] | MlirObject | HasBinary"
)
_Word: TypeAlias = "str | int | float | os.PathLike[str]"
Option: TypeAlias = "_Word | Sequence[_Word] | Mapping[str, _Word | None] | None"
Pairs: TypeAlias = list[tuple[str, str]]


class Input(NamedTuple):
    name: str
    data: bytes | None
    """None for a file, whose path is `name`."""


def input_of(source: Source, name: str | None = None, *, takes_paths: bool = False) -> Input:
    """With `takes_paths`, a string of one line is a path; otherwise every string is text."""
    if takes_paths and isinstance(source, str) and "\n" not in source:
        return Input(source, None)
    if isinstance(source, os.PathLike):
        if name is None:
            return Input(os.fsdecode(source), None)
        with open(source, "rb") as file:
            return Input(name, file.read())
    if isinstance(source, str):
        data = source.encode(errors="surrogateescape")
    elif isinstance(source, bytes | bytearray | memoryview):
        data = bytes(source)
    elif hasattr(source, "operation"):
        # Text survives a difference in MLIR's version more often than bytecode does.
        data = source.operation.get_asm(binary=True, enable_debug_info=True)
    elif hasattr(source, "binary"):
        data = source.binary
    else:
        raise TypeError(
            f"a source is text, bytes, a Path or an MLIR module, not {type(source).__name__}"
        )
    return Input(name or "module", data)


def told_apart(inputs: list[Input]) -> list[Input]:
    """Numbers the inputs that are no files, whose modules would otherwise hide each other."""
    return [
        one._replace(name=f"{one.name}{position}") if position > 1 and one.data is not None else one
        for position, one in enumerate(inputs, 1)
    ]


def _word(key: str, value: object) -> str:
    if isinstance(value, bool):
        return "1" if value else "0"
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, str) or hasattr(value, "__float__"):
        return str(value)
    raise TypeError(f"the option '{key}' cannot take {type(value).__name__}")


def pairs_of(options: Mapping[str, Option]) -> Pairs:
    """`foo_bar=` is the key "foo-bar". The library knows the options, and checks them."""
    pairs: Pairs = []
    for name, value in options.items():
        key = name.replace("_", "-")
        words: Iterable[str]
        if value is None:
            continue
        if isinstance(value, list | tuple):
            words = (_word(name, one) for one in value)
        elif isinstance(value, Mapping):
            words = (k if v is None else f"{k}={_word(name, v)}" for k, v in value.items())
        else:
            words = (_word(name, value),)
        pairs += ((key, word) for word in words)
    return pairs


class Outcome(NamedTuple):
    report: dict[str, Any]
    artifacts: dict[str, bytes]


def _has_only_findings(report: dict[str, Any]) -> bool:
    """`check` has one error for each finding that fails it."""
    errors: int = sum(one["severity"] == "error" for one in report["diagnostics"])
    failing: int = sum(one["kind"] != "unchecked" for one in report["findings"])
    return errors == failing


class Request:
    def __init__(self, action: str, inputs: Iterable[Input], pairs: Pairs) -> None:
        self._api, self._action = api(), action
        self._handle = Handle(self._api.request_create(action.encode()), self._api.request_destroy)
        for name, data in inputs:
            if data is None:
                self._api.request_add_file(self._handle, encode(name))
            else:
                self._api.request_add_input(self._handle, encode(name), data, len(data))
        for key, value in pairs:
            self._api.request_append(self._handle, encode(key), encode(value))

    def cancel(self) -> None:
        """From any thread."""
        self._api.request_cancel(self._handle)

    def run(self, session: Handle) -> Outcome:
        import json  # A tenth of the time that `import kiln` would take.

        result = interruptibly(
            lambda: Handle(self._api.run(session, self._handle), self._api.result_destroy),
            self.cancel,
        )
        report = json.loads(self._api.result_report(result))
        error = self._api.result_error(result)
        if error and not (self._action == "check" and _has_only_findings(report)):
            raise CompileError(error.decode(errors="replace"), report)
        artifacts: dict[str, bytes] = {}
        size, index = ctypes.c_size_t(), 0
        while name := self._api.result_name(result, index):
            start = self._api.result_get(result, name, ctypes.byref(size))
            artifacts[os.fsdecode(name)] = ctypes.string_at(start, size.value)
            index += 1
        return Outcome(report, artifacts)
