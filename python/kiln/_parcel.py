"""A job with all the files that it reads, and what a node does with it."""

from __future__ import annotations

import functools
import hashlib
import json
import os
import re
import shutil
import socket
import tempfile
from collections.abc import Iterable
from multiprocessing.util import Finalize
from typing import TypeVar, cast

from ._errors import CompileError, ToolchainError
from ._job import Job
from ._request import Input, Outcome, Pairs, Request
from ._session import shared

T = TypeVar("T")

# These name files that would be written on a node, or that only make sense on one machine.
_LOCAL_OPTIONS = ("output", "depfile", "dump", "replace")
_INCLUDE = re.compile(
    rb'(?:#\s*(?:include|include_next|import)|__has_include\s*\()\s*(["<])([^">\n]+)[">]'
)


def _fingerprint(
    inputs: list[Input], pairs: Pairs
) -> tuple[list[str | None], dict[str, dict[str, str]]]:
    """Each input's language if it goes through clang, and the tools that the job depends on."""
    found = json.loads(
        Request("toolchain", inputs, pairs).run(shared._handle()).artifacts["toolchain"]
    )
    return found["languages"], found["tools"]


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        fields = {"severity": "error", "message": f"cannot read it: {error.strerror}"}
        diagnostic = {**fields, "file": path, "line": None, "column": None}
        raise CompileError(
            f"{path}: error: {fields['message']}", {"diagnostics": [diagnostic], "modules": []}
        ) from None


def _find_headers(sources: Iterable[Input], folders: list[str]) -> dict[str, bytes]:
    """The user's files that the sources could include, by the paths that clang will try."""
    headers: dict[str, bytes] = {}
    # Headers may include each other through "..", with ever longer paths.
    scanned = set()
    waiting = list(sources)
    while waiting:
        path, data = waiting.pop()
        for opening, name in _INCLUDE.findall(data or b""):
            for folder in [os.path.dirname(path), *folders] if opening == b'"' else folders:
                header = os.path.join(folder, os.fsdecode(name))
                if "\0" in header or header in headers or not os.path.isfile(header):
                    continue
                headers[header] = _read(header)
                if (plain := os.path.normpath(header)) not in scanned:
                    scanned.add(plain)
                    waiting.append(Input(header, headers[header]))
    return headers


@functools.cache
def _scratch_folder(pid: int) -> str:
    """One for each process, which goes when that exits."""
    folder = tempfile.mkdtemp(prefix=f"kiln-files-{pid}-")
    # Unlike atexit, this also runs in the processes of a pool, and not in a forked child.
    Finalize(None, shutil.rmtree, (folder, True), exitpriority=0)
    return folder


def _store(data: bytes, name: str) -> str:
    """A file with `data`. Its path follows from that, which keeps the node's cache working."""
    folder = os.path.join(_scratch_folder(os.getpid()), hashlib.sha256(data).hexdigest())
    path = os.path.join(folder, os.path.basename(name))
    if not os.path.exists(path):
        os.makedirs(folder, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            file.write(data)
        os.replace(file.name, path)
    return path


def _is_here(path: str, data: bytes) -> bool:
    try:
        return os.path.isfile(path) and _read(path) == data
    except CompileError:
        return False


def _overlay(headers: dict[str, bytes]) -> Pairs:
    """Options that have clang see the headers under their own names, as in `__FILE__`."""
    if all(_is_here(path, data) for path, data in headers.items()):
        return []
    files = {os.path.abspath(path): _store(data, path) for path, data in headers.items()}
    roots = [{"type": "file", "name": name, "external-contents": at} for name, at in files.items()]
    listing = {"version": 0, "use-external-names": False, "roots": roots}
    path = _store(os.fsencode(json.dumps(listing, ensure_ascii=False)), "overlay.json")
    return [("clang-option", "-ivfsoverlay"), ("clang-option", path)]


def _renamed(value: T, originals: dict[str, str]) -> T:
    """A message or report, with the user's paths in place of those of their copies."""
    if not originals:
        return value
    text = json.dumps(value)
    for stored, original in originals.items():
        text = text.replace(json.dumps(stored)[1:-1], json.dumps(original)[1:-1])
    return cast(T, json.loads(text))


class Parcel:
    """Made on the machine that has the files, and run anywhere."""

    def __init__(self, job: Job, pairs: Pairs) -> None:
        for key, _ in pairs:
            if key in _LOCAL_OPTIONS:
                raise ValueError(
                    f"'{key}' is for a local compile, since a node has its own disk; "
                    "leave out the executor, or save what the results hold"
                )

        def values(wanted: str) -> list[str]:
            return [value for key, value in pairs if key == wanted]

        self.inputs = [
            Input(name, _read(name) if data is None else data) for name, data in job._inputs
        ]
        self.pairs = [pair for pair in pairs if pair[0] != "link"]
        self.links = [(path, _read(path)) for path in values("link")]
        languages, self.tools = _fingerprint(self.inputs, self.pairs)
        named = [Input(path, _read(path)) for path in job._headers]
        sources = [one for one, language in zip(self.inputs, languages, strict=True) if language]
        self.headers = _find_headers([*sources, *named], values("include")) if sources else {}
        self.headers.update((path, data or b"") for path, data in named)
        # Line tables hold a checksum of a source that clang reads as a file, but not of text.
        files = {name for name, data in job._inputs if data is None}
        debug = dict(pairs).get("debug", "0").lower() in ("1", "true", "on", "yes")
        self.as_files = files.intersection(one.name for one in sources) if debug else set()
        # Whether a file is HIP or CUDA can depend on a header, which only clang sees there.
        if self.headers and len(set(languages)) == 1 and languages[0] in ("hip", "cuda"):
            self.pairs.append(("language", languages[0]))

    def run(self) -> Outcome | CompileError:
        """A failed compile is a value, which no executor logs or tries again."""
        inputs, pairs = list(self.inputs), self.pairs + _overlay(self.headers)
        originals = {_store(data, path): path for path, data in self.links}
        pairs += (("link", stored) for stored in originals)
        for index, (name, data) in enumerate(self.inputs):
            if name in self.as_files:
                stored = _store(data or b"", name)
                inputs[index], originals[stored] = Input(stored, None), name
                folder = os.path.dirname(name) or "."
                words = (f"-ffile-prefix-map={stored}={name}", "-iquote", folder)
                pairs += (("clang-option", word) for word in words)
        try:
            self._check_toolchain()
            report, artifacts = Request("compile", inputs, pairs).run(shared._handle())
        except CompileError as error:
            return CompileError(_renamed(str(error), originals), _renamed(error.report, originals))
        return Outcome(_renamed(report, originals), artifacts)

    def _check_toolchain(self) -> None:
        _, own = _fingerprint(self.inputs, self.pairs)
        unused = {"id": "", "shown": "not used"}
        differences = [
            f"\n  {name}: {there['shown']} on the node, but {here['shown']} here"
            for name in sorted(own.keys() | self.tools.keys())
            for here, there in [(self.tools.get(name, unused), own.get(name, unused))]
            if here["id"] != there["id"]
        ]
        if differences:
            raise ToolchainError(
                f"the node {socket.gethostname()} has another toolchain:{''.join(differences)}"
            )


def compile_on_node(parcel: Parcel) -> Outcome | CompileError:
    return parcel.run()
