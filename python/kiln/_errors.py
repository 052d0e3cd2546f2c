"""What kiln raises and warns with."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._report import Diagnostic, Module

if TYPE_CHECKING:
    from ._job import Job


class Error(Exception):
    """The base of kiln's exceptions."""


class CompileError(Error):
    """A compile failed, or reading, comparing or patching a binary did."""

    def __init__(self, message: str, report: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.report: dict[str, Any] = report or {"diagnostics": [], "modules": []}
        """As `--json` prints it."""
        self.job: Job | None = None
        self.index: int | None = None
        """From `compile_many`: the job's position."""

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return [Diagnostic(fields) for fields in self.report["diagnostics"]]

    @property
    def modules(self) -> list[Module]:
        """What was reported before the failure, such as kernels that broke a limit."""
        return [Module(fields) for fields in self.report["modules"]]

    @property
    def log(self) -> str:
        """What the tools printed; without any, the diagnostics."""
        printed = "".join(module["log"] for module in self.report["modules"])
        return printed or "".join(f"{diagnostic}\n" for diagnostic in self.diagnostics)


class ToolchainError(Error):
    """A node of a cluster would not make the same bytes as this machine."""


class DeviceError(Error):
    """Opening a device, loading a module or running a kernel failed."""


class CompileWarning(UserWarning):
    """A warning among the diagnostics of a call that succeeded."""
