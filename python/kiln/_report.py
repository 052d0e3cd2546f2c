"""The report's parts as objects. Their attributes are the JSON report's keys."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any


class _Record:
    def __init__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        known = (f"{key}={value!r}" for key, value in vars(self).items() if value is not None)
        return f"{type(self).__name__}({', '.join(known)})"


class Diagnostic(_Record):
    severity: str
    """One of "error", "warning" and "note"."""
    message: str
    file: str | None
    line: int | None
    column: int | None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        return f"{place}{': ' if place else ''}{self.severity}: {self.message}"


class Finding(_Record):
    """What a check has found, or with the kind "unchecked", what it could not judge."""

    kind: str
    message: str
    kernel: str | None
    target: str
    address: int | None
    instruction: str | None
    file: str | None
    line: int | None
    related: list[dict[str, Any]]
    """Other places, each with `address`, `instruction`, `file` and `line`."""
    count: int


class Occupancy(_Record):
    block_size: int
    waves_per_simd: int | None
    """On AMD."""
    warps_per_sm: int | None
    """On NVIDIA."""
    fraction: float
    limited_by: list[str]
    next_step: str | None


class Kernel(_Record):
    """A figure that is not known is None, never 0."""

    name: str
    demangled: str
    module: str
    target: str
    registers: int | None
    vgprs: int | None
    agprs: int | None
    sgprs: int | None
    spilled_vgprs: int | None
    spilled_sgprs: int | None
    spill_store_bytes: int | None
    spill_load_bytes: int | None
    shared_bytes: int | None
    stack_bytes: int | None
    dynamic_stack: bool | None
    unlinked: bool = False
    """NVIDIA's device link may yet raise the figures, and lower the occupancy."""
    code_bytes: int | None
    wave_size: int | None
    max_block_size: int | None
    occupancy: Occupancy | None
    explanation: dict[str, Any] | None = None
    """From `explain`, as the report has it."""

    def __init__(self, fields: dict[str, Any], module: dict[str, Any]) -> None:
        super().__init__({"explanation": None, **fields})
        self.module, self.target = module["name"], module["target"]
        self.occupancy = fields["occupancy"] and Occupancy(fields["occupancy"])


class Kernels(dict[str, Kernel]):
    """Kernels by symbol. One that several images have is `SYMBOL@TARGET`, then `...#2`."""

    def __init__(self, kernels: Iterable[Kernel] = ()) -> None:
        groups: dict[str, list[Kernel]] = {}
        kernels = list(kernels)
        for kernel in kernels:
            groups.setdefault(kernel.name, []).append(kernel)
        seen: dict[str, int] = {}
        for kernel in kernels:
            key = kernel.name + (f"@{kernel.target}" if len(groups[kernel.name]) > 1 else "")
            seen[key] = count = seen.get(key, 0) + 1
            self[key if count == 1 else f"{key}#{count}"] = kernel

    def __missing__(self, name: str) -> Kernel:
        """Finds a kernel by its name in C++ source too."""
        fitting = [key for key, kernel in self.items() if name in _names_of(kernel)]
        if len(fitting) == 1:
            return self[fitting[0]]
        choices = fitting or list(self)
        listed = ", ".join(choices[:8]) + (", ..." if len(choices) > 8 else "")
        problem = "several kernels are" if fitting else "no kernel is"
        raise KeyError(f"{problem} named {name}; there are: {listed or 'none'}")


def _names_of(kernel: Kernel) -> list[str]:
    plain = kernel.demangled.rpartition("(")[0].removeprefix("void ")
    return [
        name + suffix
        for name in (kernel.name, kernel.demangled, plain)
        for suffix in ("", f"@{kernel.target}")
        if name
    ]


class Module(_Record):
    """One device image."""

    name: str
    target: str
    format: str
    output: str | None
    image: dict[str, Any] | None
    """Where in its file it was found; None if it was compiled."""
    cached: bool
    replaced: list[dict[str, str]]
    log: str
    timings_ms: dict[str, float]
    kernels: dict[str, Kernel]

    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__({"image": None, **fields})
        self.kernels = Kernels(Kernel(kernel, fields) for kernel in fields["kernels"])


class Change(_Record):
    """How a kernel, or a function that kernels call, differs between two files."""

    name: str
    target: str
    kind: str
    """Either "kernel" or "function"."""
    status: str
    """One of "added", "removed" and "changed"."""
    changed: list[str]
    """The attributes that differ, and "code"."""
    regressions: list[str]
    old: Kernel | None
    new: Kernel | None
    instructions: str | None
    """A unified diff, if `instructions=True` asked for it."""

    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        self.old, self.new = (
            fields[side] and Kernel(fields[side], {"name": side, "target": fields[side]["target"]})
            for side in ("old", "new")
        )
