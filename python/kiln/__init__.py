"""Compile GPU kernels for AMD and NVIDIA, see what was made, and launch them.

result = kiln.compile(Path("softmax.ll"), target="gfx942")
result.binary, result.stages["asm"], result.kernels["softmax"].occupancy
"""

import typing as _typing

from ._diff import Diff
from ._errors import CompileError, CompileWarning, DeviceError, Error, ToolchainError
from ._job import Job
from ._report import Change, Diagnostic, Finding, Kernel, Module, Occupancy
from ._result import Result
from ._session import Session
from ._session import shared as _shared

if _typing.TYPE_CHECKING:
    from ._device import Buffer, Device, LoadedKernel, LoadedModule
    from ._many import compile_many
else:
    # Most programs only compile, and need not wait for the rest to be imported.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'kiln' has no attribute {name!r}")
        from . import _device, _many

        return getattr(_many if name == "compile_many" else _device, name)

    def __dir__():
        return [*__all__, "__version__"]


__version__ = "0.1.0"

compile = _shared.compile
info = _shared.info
kernel_info = _shared.kernel_info
diff = _shared.diff
extract = _shared.extract
disasm = _shared.disasm
patch = _shared.patch
check = _shared.check
explain = _shared.explain

__all__ = [
    "Buffer",
    "Change",
    "CompileError",
    "CompileWarning",
    "Device",
    "DeviceError",
    "Diagnostic",
    "Diff",
    "Error",
    "Finding",
    "Job",
    "Kernel",
    "LoadedKernel",
    "LoadedModule",
    "Module",
    "Occupancy",
    "Result",
    "Session",
    "ToolchainError",
    "check",
    "compile",
    "compile_many",
    "diff",
    "disasm",
    "explain",
    "extract",
    "info",
    "kernel_info",
    "patch",
]

# Tracebacks, help and pickles then use the public names.
for _name in __all__:
    if isinstance(globals().get(_name), type):
        globals()[_name].__module__ = __name__
