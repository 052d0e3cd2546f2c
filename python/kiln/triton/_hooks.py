"""Where kiln enters Triton."""

from __future__ import annotations

import functools
import os
import sys
import warnings
from collections.abc import Callable
from typing import Any

from triton.backends import backends
from triton.compiler import CompiledKernel
from triton.runtime import Autotuner, JITFunction, driver

from . import _code
from ._arrays import as_tensors
from ._emulator import EmulatorDriver

_CHECKS = ("KILN_SANITIZE", "KILN_PROFILE", "KILN_VERIFY")


def _wants_emulator() -> bool:
    if name := os.environ.get("KILN_DEVICE"):
        return name.lower().startswith("emu")
    return not any(backend.driver.is_active() for backend in backends.values())


def _is_emulated() -> bool:
    return isinstance(driver.active, EmulatorDriver)


def _around(owner: Any, name: str, replacement: Callable[..., Any]) -> None:
    """`replacement` gets the original as its first argument."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return replacement(original, *arguments, **keywords)

    setattr(owner, name, call)


def _create_driver(original: Callable[[], Any], /) -> Any:
    return EmulatorDriver() if _wants_emulator() else original()


def _run(original: Callable[..., Any], function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if not _is_emulated():
        return original(function, *arguments, **keywords)
    if isinstance(function, Autotuner):
        # A GPU of the same chip would take the emulator's choice for a measured one.
        function.cache_results = False
    keywords = {name: as_tensors(value) for name, value in keywords.items()}
    return original(function, *as_tensors(arguments), **keywords)


def _load(original: Callable[[Any], None], kernel: Any, /) -> None:
    """Triton calls this for a kernel from its cache too."""
    if kernel.module is not None:
        return
    own = kernel.kernel
    if _is_emulated():
        # Triton passes it on to the driver's `load_binary` unread.
        kernel.kernel = _code.code_for_emulator(kernel)
    else:
        if checks := [name for name in _CHECKS if _code.is_set(name)]:
            warnings.warn(f"{checks[0]} needs the emulator: KILN_DEVICE=emu:CHIP", stacklevel=1)
        kernel.kernel = _code.binary_for_gpu(kernel)
    try:
        original(kernel)
    finally:
        kernel.kernel = own


def install() -> None:
    # Asking for a GPU initialises CUDA, so the choice waits until Triton needs its driver.
    _around(sys.modules["triton.runtime.driver"], "_create_driver", _create_driver)
    if driver._active is not None and _wants_emulator():
        driver.set_active(EmulatorDriver())
    _around(JITFunction, "run", _run)
    _around(Autotuner, "run", _run)
    _around(CompiledKernel, "_init_handles", _load)
    if _code.is_set("KILN_TRITON_COMPILE"):
        _code.compile_through_kiln()
