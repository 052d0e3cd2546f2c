"""What changed between two binaries."""

from __future__ import annotations

from typing import Any

from . import _table
from ._report import Change, Kernel


def _figure(kernel: Kernel | None, key: str) -> object:
    if kernel and key == "occupancy" and kernel.occupancy:
        return kernel.occupancy.waves_per_simd or kernel.occupancy.warps_per_sm or 0
    value = getattr(kernel, key, None)
    return "?" if value is None else value


def _summary(change: Change) -> str:
    if change.status != "changed":
        return change.status
    return ", ".join(
        f"{key} {_figure(change.old, key)} -> {_figure(change.new, key)}"
        if hasattr(change.new, key)
        else key
        for key in change.changed
    )


class Diff:
    """It is true if anything changed. It pickles, and prints as a table."""

    def __init__(self, report: dict[str, Any]) -> None:
        self.report = report
        """As `--json` prints it."""
        self.changes = [Change(fields) for fields in report["diff"]["changes"]]
        self.unchanged: int = report["diff"]["unchanged"]
        self.compares_code: bool = report["diff"]["compares_code"]
        """False if a side is a report, which has only figures."""
        self.profiles: list[dict[str, Any]] = report["diff"].get("profiles", [])
        """Of two profiles: each kernel's `name`, and its `old` and `new` counts."""

    def __bool__(self) -> bool:
        return bool(self.changes) or any(one["old"] != one["new"] for one in self.profiles)

    def __repr__(self) -> str:
        return _table.as_text(self._rows(), self._footer()) if self.changes else self._footer()

    def _repr_html_(self) -> str:
        return _table.as_html(self._rows(), self._footer())

    def _rows(self) -> list[list[str]]:
        rows = [["kernel", "target", "change", "worse"]]
        for change in self.changes:
            name = _table.short_name(getattr(change.new or change.old, "demangled", change.name))
            rows.append([name, change.target, _summary(change), ", ".join(change.regressions)])
        return rows

    def _footer(self) -> str:
        caveat = "" if self.compares_code else "; only figures were compared"
        if self.profiles:
            differing = sum(one["old"] != one["new"] for one in self.profiles)
            caveat += f"; the counts of {differing} differ"
        return f"{len(self.changes)} changed, {self.unchanged} unchanged{caveat}"
