"""One compile, described."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from os import PathLike, fspath

from ._request import Option, Source, input_of, told_apart


class Job:
    """The arguments of one `kiln.compile`, for `compile_many`.

    `headers` names files to send to a node beside those that `#include` lines name.
    """

    def __init__(
        self,
        source: Source | Sequence[Source],
        *,
        name: str | None = None,
        headers: Iterable[str | PathLike[str]] = (),
        **options: Option,
    ) -> None:
        self.options = options
        self._headers = [fspath(path) for path in headers]
        if not isinstance(source, list | tuple):
            self._inputs = [input_of(source, name)]  # type: ignore[arg-type]
        elif name is not None and len(source) > 1:
            raise ValueError("a name is for a single source")
        else:
            self._inputs = told_apart([input_of(one, name) for one in source])

    def __repr__(self) -> str:
        words = [repr(one.name) for one in self._inputs]
        words += (f"{key}={value!r}" for key, value in self.options.items())
        return f"Job({', '.join(words)})"
