"""The emulator as a driver of Triton's."""

from __future__ import annotations

import atexit
import functools
import re
import sys
import time
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import triton.backends.driver as drivers
from triton.backends.amd.driver import ty_to_cpp
from triton.backends.compiler import GPUTarget

from .._arguments import VALUE, HostArray, Parameter, convert
from .._device import Buffer, Device, LoadedKernel, LoadedModule
from .._errors import DeviceError
from ._arrays import as_tensors, host_array_of
from ._code import Code, edits_hidden, unused_edits_ignored

# As kiln's stand-in for HIP has it.
_PROCESSORS = 4


@functools.cache
def _warn_of_times() -> None:
    warnings.warn(
        "autotuning and benchmarks on kiln's emulator say nothing about speed; the autotuner runs "
        "each configuration once, and takes the first that fits the chip",
        stacklevel=1,
    )


def _run_once(call: Callable[[], None], *, quantiles: Sequence[float], **_: Any) -> list[float]:
    _warn_of_times()
    call()
    return [1.0] * len(quantiles)


class _Event:
    def __init__(self, **_: Any) -> None:
        _warn_of_times()
        self.seconds = 0.0

    def record(self) -> None:
        self.seconds = time.perf_counter()

    def elapsed_time(self, later: _Event) -> float:
        return 1000 * (later.seconds - self.seconds)


def _leaves(kinds: Any, values: Any) -> Iterator[tuple[str, Any]]:
    """The kernel's own arguments, each with its type."""
    if isinstance(kinds, tuple):
        for kind, value in zip(kinds, values, strict=True):
            yield from _leaves(kind, value)
    elif kinds.startswith("tensordesc"):
        parts = tuple(drivers.expand_signature([kinds], None, "tensordesc"))
        yield from _leaves(parts, drivers.decompose_descriptor(values))
    elif kinds != "constexpr":
        yield kinds, values


def _argument(kind: str, value: Any) -> bytes | HostArray:
    name = kind.lstrip("*k").replace("fp", "f")
    if not kind.startswith("*"):
        size = max(int(name.lstrip("biuf")) // 8, 1)
        return convert(value, Parameter(name, size, VALUE))
    if value is None or isinstance(value, int):
        return (value or 0).to_bytes(8, "little")
    is_known = re.fullmatch(r"[iu](8|16|32|64)|f(16|32|64)|bf16", name)
    return host_array_of(as_tensors(value), name if is_known else "")


class Launcher:
    def __init__(self, source: Any, metadata: Any) -> None:
        if metadata.launch_cooperative_grid:
            raise DeviceError(f"{metadata.name}: kiln.triton has no cooperative launches")
        self.kinds, self.metadata = tuple(source.signature.values()), metadata

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        _stream: int,
        kernel: LoadedKernel,
        _packed: Any,
        description: Any,
        enter: Callable[[Any], None] | None,
        leave: Callable[[Any], None] | None,
        *arguments: Any,
    ) -> None:
        facts, device = self.metadata, kernel._module.device
        if not device._handle._as_parameter_:
            raise DeviceError("the program is ending, and the emulator has been closed")
        values: list[bytes | HostArray | Buffer] = []
        values += (_argument(*leaf) for leaf in _leaves(self.kinds, arguments))
        # Every kernel takes two more pointers, to memory of Triton's own.
        for name in ("global_scratch_size", "profile_scratch_size"):
            values.append(device.allocate(getattr(facts, name, 0) * x * y * z))
        if enter is not None:
            enter(description)
        # What the kernel prints does not go through Python.
        sys.stdout.flush()
        if x and y and z:
            block = facts.num_warps * facts.warp_size
            kernel._run(kernel._shape_of(((x, y, z), block, facts.shared)), values)
        if leave is not None:
            leave(description)


class EmulatorDriver(drivers.DriverBase):  # type: ignore[misc]
    launcher_cls = Launcher

    def __init__(self) -> None:
        # With an option, it gets a session of its own.
        with edits_hidden():
            self.device = Device(strict_replace=False)
        self.chip = self.device.target.partition(":")[0]
        self.lanes = 64 if self.chip.startswith("gfx9") else 32
        self.utils = self
        self.modules: weakref.WeakSet[LoadedModule] = weakref.WeakSet()
        atexit.register(self._close)

    def _close(self) -> None:
        """The device prints its profile as it goes, and Triton would keep it to the last."""
        for module in self.modules:
            module._handle.close()
        self.device._handle.close()

    @classmethod
    def is_active(cls) -> bool:
        return True

    def map_python_to_cpp_type(self, ty: str) -> str:
        return str(ty_to_cpp(ty))

    def get_current_target(self) -> Any:
        return GPUTarget("hip", self.chip, self.lanes)

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_current_device(self) -> int:
        return 0

    def set_current_device(self, _device: int) -> None:
        """There is only one."""

    def get_current_stream(self, _device: int) -> int:
        return 0

    def get_benchmarker(self) -> Callable[..., list[float]]:
        return _run_once

    def get_device_interface(self) -> Any:
        return SimpleNamespace(
            Event=_Event, synchronize=lambda *_: None, current_device=self.get_current_device
        )

    def get_empty_cache_for_benchmark(self) -> None:
        """The emulator has no caches."""

    def clear_cache(self, _cache: None) -> None:
        """The emulator has no caches."""

    def get_device_properties(self, _device: Any) -> dict[str, Any]:
        is_cdna = self.lanes == 64
        return {
            "arch": self.chip,
            "warpSize": self.lanes,
            "multiprocessor_count": _PROCESSORS,
            "max_shared_mem": (160 if self.chip == "gfx950" else 64) * 1024,
            "max_num_regs": 65536,
            "max_threads_per_sm": 2048 if is_cdna else 1024,
            "cooperativeLaunch": 0,
        }

    def load_binary(
        self, name: str, code: Code, _shared: int, _device: int
    ) -> tuple[LoadedModule, LoadedKernel, int, int, int]:
        """Also the registers, the words of stack, and the most threads of a workgroup."""
        source, options = code
        with unused_edits_ignored():
            module = self.device.load(source, name=name, **options)
        self.modules.add(module)
        facts = module.result.kernels[name]
        figures = facts.registers or 0, (facts.stack_bytes or 0) // 4, facts.max_block_size or 1024
        return module, module[name], *figures

    def unload_module(self, _module: LoadedModule) -> None:
        """It goes with its last reference."""
