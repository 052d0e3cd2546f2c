"""Takes a kernel that Triton has compiled through kiln's stages, for dumps and replacements."""

from __future__ import annotations

import atexit
import contextlib
import os
import re
import sys
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from triton import knobs
from triton.compiler import make_backend

from .._errors import CompileWarning, Error
from .._request import Option
from .._result import Result
from .._session import Session, shared

_EDITING = ("KILN_DUMP", "KILN_REPLACE")
_UNUSED = "this replacement is not used: "
# An edit that one kernel has no use for may be a later one's.
_offered: set[str] = set()
_used: set[str] = set()


class Code(NamedTuple):
    source: str | bytes
    options: dict[str, Option]


def is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() not in ("", "0", "false", "no", "off")


def _wants_edits() -> bool:
    return any(map(os.environ.get, _EDITING))


def _options_for_ir(fuses: bool) -> dict[str, Option]:
    # Triton has optimised its IR already, and fuses multiplies and adds only afterwards.
    return {"skip_opt": True, "fp_contract": "fast" if fuses else "on"}


def _stage_of(kernel: Any) -> Code:
    """The earliest stage from which kiln makes the kernel's binary again."""
    stage = "amdgcn" if kernel.metadata.target.backend == "hip" else "ptx"
    options: dict[str, Option] = {"strict_replace": False}
    if _is_kilns(kernel):
        stage, options = "llir", options | _options_for_ir(kernel.metadata.enable_fp_fusion)
    if stage not in kernel.asm:
        raise Error(f"Triton has not kept the {stage} of {kernel.name}: TRITON_STORE_BINARY_ONLY")
    return Code(kernel.asm[stage], options)


def _is_kilns(kernel: Any) -> bool:
    return getattr(kernel.metadata, "compiled_by_kiln", False)


@contextlib.contextmanager
def unused_edits_ignored() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", f".*{_UNUSED}", CompileWarning)
        yield


def _edited(kernel: Any) -> Result | None:
    """Dumps the kernel. Gives a result only if there is a replacement."""
    if not _wants_edits():
        return None
    source, options = _stage_of(kernel)
    target = kernel.metadata.target
    options |= {"target": target.arch} if target.backend == "hip" else {"emit": "asm"}
    with unused_edits_ignored():
        result = shared.compile(source, name=kernel.name, **options)
    for diagnostic in result.diagnostics:
        if diagnostic.message.startswith(_UNUSED):
            _offered.add(diagnostic.file or "")
        elif diagnostic.message.startswith("replaces the stage"):
            print(diagnostic, file=sys.stderr)
            _used.add(diagnostic.file or "")
    return result if result.report["modules"][0]["replaced"] else None


def code_for_emulator(kernel: Any) -> Code:
    """KILN_VERIFY needs the device itself to make a replacement, so that it has the original."""
    if _edited(kernel) is not None:
        source, options = _stage_of(kernel)
        return Code(source, options | {"replace": os.environ["KILN_REPLACE"].split(";")})
    return _stage_of(kernel) if _is_kilns(kernel) else Code(kernel.kernel, {})


@atexit.register
def _report_unused() -> None:
    severity = "error" if is_set("KILN_STRICT_REPLACE") else "warning"
    for path in sorted(_offered - _used):
        print(
            f"{path}: {severity}: {_UNUSED}no kernel that was loaded has that code", file=sys.stderr
        )
    if _offered - _used and severity == "error":
        # Python has no other way to change the status by now.
        sys.stdout.flush()
        os._exit(1)


def binary_for_gpu(kernel: Any) -> Any:
    """Triton's own, unless there is a replacement."""
    result, target = _edited(kernel), kernel.metadata.target
    if result is None:
        return kernel.kernel
    if target.backend == "hip":
        return result.binary
    # Triton has a ptxas of its own, and options for it.
    return make_backend(target).make_cubin(result.stages["asm"], {}, kernel.metadata, target.arch)


@contextlib.contextmanager
def edits_hidden() -> Iterator[None]:
    """A session that starts in here dumps and replaces only when it is told to."""
    hidden = {name: os.environ.pop(name) for name in _EDITING if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(hidden)


def compile_through_kiln() -> None:
    """Has kiln make the assembly and the binary of Triton's IR for AMD."""
    if knobs.runtime.add_stages_inspection_hook is not None:
        raise Error("KILN_TRITON_COMPILE needs Triton's add_stages_inspection_hook, which is taken")
    from .. import __version__

    # Triton keeps what it gets in its cache, where no edit may stay.
    with edits_hidden():
        session = Session()
        session._handle()
    key = f"kiln {__version__}"

    def hook(_backend: Any = None, stages: Any = None, options: Any = None, *_: Any) -> Any:
        if stages is None:
            return key, key
        if "amdgcn" not in stages:
            warnings.warn("KILN_TRITON_COMPILE applies only to AMD's chips", stacklevel=1)
            return None
        made: list[Result] = []

        def make_assembly(ir: str, metadata: dict[str, Any]) -> Any:
            (name,) = re.findall(r"^define .*amdgpu_kernel void @(\w+)", ir, re.MULTILINE)
            metadata |= {"name": name, "compiled_by_kiln": True}
            settings = _options_for_ir(options.enable_fp_fusion)
            made.append(
                session.compile(ir, name=name, target=options.arch, keep_stages=True, **settings)
            )
            return made[0].stages["asm"]

        def make_binary(assembly: str, _metadata: dict[str, Any]) -> bytes:
            # Triton's own overrides may have changed it.
            if made and assembly == made[0].stages["asm"]:
                return made[0].binary
            return session.compile(assembly, target=options.arch).binary

        stages |= {"amdgcn": make_assembly, "hsaco": make_binary}
        return None

    knobs.runtime.add_stages_inspection_hook = hook
