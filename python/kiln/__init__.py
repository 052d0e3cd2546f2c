"""Compile GPU kernels for AMD and NVIDIA, see what was made, and launch them.

result = kiln.compile(Path("softmax.ll"), target="gfx942")
result.binary, result.stages["asm"], result.kernels["softmax"].occupancy
"""

from ._device import Buffer, Device, LoadedKernel, LoadedModule
from ._diff import Diff
from ._errors import CompileError, CompileWarning, DeviceError, Error, ToolchainError
from ._job import Job
from ._many import compile_many
from ._report import Change, Diagnostic, Kernel, Module, Occupancy
from ._result import Result
from ._session import Session
from ._session import shared as _shared

__version__ = "0.1.0"

compile = _shared.compile
info = _shared.info
kernel_info = _shared.kernel_info
diff = _shared.diff
extract = _shared.extract
disasm = _shared.disasm
patch = _shared.patch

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
    "Job",
    "Kernel",
    "LoadedKernel",
    "LoadedModule",
    "Module",
    "Occupancy",
    "Result",
    "Session",
    "ToolchainError",
    "compile",
    "compile_many",
    "diff",
    "disasm",
    "extract",
    "info",
    "kernel_info",
    "patch",
]

# Tracebacks, help and pickles then use the public names.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
