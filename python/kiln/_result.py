"""What a compile made, or what a binary holds."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from . import _table
from ._errors import Error
from ._report import Diagnostic, Finding, Kernel, Kernels, Module
from ._request import Outcome

if TYPE_CHECKING:
    from ._job import Job

_STAGES = ("ir", "linked", "optimized", "asm", "object", "binary")
_SHOWN_ROWS = 60


def is_bitcode(data: bytes) -> bool:
    return data.startswith(b"BC\xc0\xde")


class Result:
    """A report, and the bytes that go with it. It pickles, and prints as a table.

    `binary`, `stages`, `timings` and `target` are a single module's. Where there are
    several, `result["gfx942"]` narrows to a target or a module's name.
    """

    def __init__(self, outcome: Outcome, with_stages: Callable[[], Outcome] | None = None) -> None:
        self.report: dict[str, Any] = outcome.report
        """As `--json` prints it."""
        self.artifacts: dict[str, bytes] = outcome.artifacts
        """By "MODULE/TARGET/KIND", or "KIND" for a package."""
        self.job: Job | None = None
        self.index: int | None = None
        """From `compile_many`: the job's position."""
        self._with_stages = with_stages
        self._kept: dict[str, bytes] = {}

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return [Diagnostic(fields) for fields in self.report["diagnostics"]]

    @property
    def findings(self) -> list[Finding]:
        return [Finding(fields) for fields in self.report.get("findings", [])]

    @functools.cached_property
    def modules(self) -> list[Module]:
        return [Module(fields) for fields in self.report["modules"]]

    @functools.cached_property
    def kernels(self) -> dict[str, Kernel]:
        """By symbol, or by `SYMBOL@TARGET` where several images have it."""
        return Kernels(kernel for module in self.modules for kernel in module.kernels.values())

    @property
    def log(self) -> str:
        return "".join(module["log"] for module in self.report["modules"])

    @property
    def cached(self) -> bool:
        return all(module["cached"] for module in self.report["modules"])

    @property
    def target(self) -> str:
        return str(self._only_module("target")["target"])

    @property
    def timings(self) -> dict[str, float]:
        """Milliseconds by stage; if `cached`, those of the first compile."""
        return dict(self._only_module("timings")["timings_ms"])

    @property
    def binary(self) -> bytes:
        """The code object or cubin, or the package that `emit` asked for."""
        for name, data in self.artifacts.items():
            if "/" not in name:
                return data
        own = self._stages_in(self.artifacts, "binary")
        for stage in ("binary", "object"):
            if stage in own:
                return own[stage]
        raise Error(f"this result has no binary, but: {', '.join(self.artifacts) or 'a report'}")

    @property
    def stages(self) -> Mapping[str, Any]:
        """Each stage's product: a `str` up to "asm", then `bytes`.

        Without `keep_stages=True`, the first look at an earlier stage compiles again.
        """
        return _Stages(self)

    def __getitem__(self, key: str) -> Result:
        """The modules with this target or name."""
        modules = [one for one in self.report["modules"] if key in (one["target"], one["name"])]
        if not modules:
            raise KeyError(f"no module has the target or name {key}; there are: {self._listing()}")
        folders = tuple(f"{one['name']}/{one['target']}/" for one in modules)
        artifacts = {
            name: data for name, data in self.artifacts.items() if name.startswith(folders)
        }
        targets = {one["target"] for one in modules}
        findings = [one for one in self.report.get("findings", []) if one["target"] in targets]
        report = {**self.report, "modules": modules, "findings": findings}
        part = Result(Outcome(report, artifacts), self._with_stages)
        part.job, part.index, part._kept = self.job, self.index, self._kept
        return part

    # Without this, Python would iterate by calling __getitem__ with numbers.
    __iter__ = None

    def __getstate__(self) -> dict[str, Any]:
        return {
            key: value for key, value in vars(self).items() if key not in ("modules", "kernels")
        }

    def __str__(self) -> str:
        return self._table(_table.as_text, len(self.kernels))

    def __repr__(self) -> str:
        return self._table(_table.as_text, _SHOWN_ROWS)

    def _repr_html_(self) -> str:
        return self._table(_table.as_html, _SHOWN_ROWS)

    def _table(self, render: Callable[[list[list[str]], str], str], limit: int) -> str:
        kernels = list(self.kernels.values())
        footer = f"and {len(kernels) - limit} more kernels" if len(kernels) > limit else ""
        if not kernels:
            footer = _table.printable(f"no kernel figures in: {self._listing()}")
        return render(_table.kernel_rows(kernels[:limit]), footer)

    def _listing(self) -> str:
        names = [f"{one['name']} for {one['target']}" for one in self.report["modules"]]
        return ", ".join(names[:8]) + (", ..." if len(names) > 8 else "") or "none"

    def _only_module(self, wanted: str) -> dict[str, Any]:
        if len(self.report["modules"]) != 1:
            raise Error(
                f"'{wanted}' is a single module's, so choose one by its target or name, "
                f"as in result['gfx942'].{wanted}; there are: {self._listing()}"
            )
        return dict(self.report["modules"][0])

    def _stages_in(self, artifacts: dict[str, bytes], wanted: str) -> dict[str, bytes]:
        module = self._only_module(wanted)
        names = {stage: f"{module['name']}/{module['target']}/{stage}" for stage in _STAGES}
        return {stage: artifacts[name] for stage, name in names.items() if name in artifacts}

    def _fetch_stages(self) -> None:
        """Printing each stage would slow every compile, so they are made when they are wanted."""
        if not (with_stages := self._with_stages):
            return
        again = with_stages().artifacts
        if any(again.get(name) != data for name, data in self.artifacts.items()):
            raise Error(
                "the earlier stages were not kept, and compiling again gives other bytes, "
                "so a file or tool has changed; pass keep_stages=True to kiln.compile"
            )
        self._kept = again
        self._with_stages = None


class _Stages(Mapping[str, Any]):
    def __init__(self, result: Result) -> None:
        self._result = result
        self._at_hand = result._stages_in(result.artifacts, "stages")

    def _all(self) -> dict[str, bytes]:
        self._result._fetch_stages()
        return self._result._stages_in(self._result._kept or self._result.artifacts, "stages")

    def __getitem__(self, stage: str) -> str | bytes:
        stages = self._at_hand if stage in self._at_hand else self._all()
        if stage not in stages:
            advice = "; keep_stages=True keeps the earlier ones" if len(stages) < 2 else ""
            raise KeyError(f"there is no stage {stage}, but: {', '.join(stages) or 'none'}{advice}")
        data = stages[stage]
        is_text = stage in _STAGES[:4] and not is_bitcode(data)
        return data.decode(errors="surrogateescape") if is_text else data

    def __iter__(self) -> Iterator[str]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._all())

    def __repr__(self) -> str:
        return f"<stages {', '.join(self)}>"
