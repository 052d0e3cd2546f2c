"""Devices, the modules on them, and launches."""

from __future__ import annotations

import ctypes
import json
import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from ctypes import byref, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any, TypeAlias

from ._arguments import VALUE, HostArray, Parameter, convert, host_array, regions_of
from ._errors import DeviceError
from ._interrupt import interruptibly
from ._library import Handle, api, encode, word_array
from ._report import Finding
from ._request import Input, Option, Outcome, Pairs, Source, input_of, pairs_of
from ._result import Result
from ._session import Session, shared, warn_of

Extent: TypeAlias = "int | Sequence[int]"


def _check(error: bytes | None) -> None:
    if error is not None:
        raise DeviceError(error.decode(errors="replace"))


class Device:
    """Named "emu:CHIP", "cuda:N" or "hip:N"; by default KILN_DEVICE, else "emu:gfx942".

    `options`, such as `timeout`, are defaults for its loads and launches. With `sanitize` or
    `verify`, a launch in which they find something raises `DeviceError`.
    """

    def __init__(self, name: str | None = None, **options: Option) -> None:
        session = Session(**options) if options else shared
        opened = c_void_p()
        _check(api().device_open(session._handle(), name and encode(name), byref(opened)))
        self._handle = Handle(opened.value, api().device_destroy)
        self.name: str = api().device_name(self._handle).decode()
        self.target: str = api().device_target(self._handle).decode()

    def __repr__(self) -> str:
        return f"Device({self.name!r})"

    def load(self, source: Source, *, name: str | None = None, **options: Option) -> LoadedModule:
        """Takes a `Result`, or whatever `compile` or `info` reads, and compiles it if need be."""
        inputs = _images_of(source, self.target) if isinstance(source, Result) else []
        problems = []
        for one in inputs or [input_of(source, name, takes_paths=name is None)]:
            try:
                return LoadedModule(self, self._load(one, pairs_of(options)))
            except DeviceError as error:
                problems.append(str(error))
        raise DeviceError("\n".join(problems))

    def allocate(self, size: int) -> Buffer:
        """Memory that stays on the device between launches. Its bytes are undefined."""
        if not 0 <= size < 1 << 63:
            raise ValueError(f"cannot allocate {size} bytes")
        address = c_uint64()
        _check(api().allocate(self._handle, size, byref(address)))
        device, free = self._handle, api().free
        owner = Handle(address.value, lambda pointer: free(device, pointer.value or 0))
        return Buffer(self, address.value, size, owner)

    def synchronize(self) -> None:
        _check(api().synchronize(self._handle))

    def report(self) -> dict[str, Any]:
        """What `sanitize`, `verify` and `profile` have found and counted so far.

        It also writes the files that `html` and `check_report` name. `kiln.diff` compares two.
        """
        text = ctypes.c_char_p()
        _check(api().device_report(self._handle, byref(text)))
        report: dict[str, Any] = json.loads(text.value or b"")
        return report

    @property
    def findings(self) -> list[Finding]:
        return [Finding(fields) for fields in self.report()["findings"]]

    def _load(self, source: Input, pairs: Pairs) -> Handle:
        def load() -> Handle:
            loaded, name, data = c_void_p(), encode(source.name), source.data
            rest = word_array(pairs), byref(loaded)
            if data is None:
                _check(api().module_load_file(self._handle, name, *rest))
            else:
                _check(api().module_load(self._handle, name, data, len(data), *rest))
            return Handle(loaded.value, api().module_destroy)

        return interruptibly(load, self._cancel)

    def _cancel(self) -> None:
        api().device_cancel(self._handle)


def _images_of(result: Result, target: str) -> list[Input]:
    """The package, or each target's last stage with the device's own chip first."""
    if not result.artifacts:
        raise DeviceError("this result is only a report; load the file itself")
    names = sorted({module.name for module in result.modules})
    if packages := [data for name, data in result.artifacts.items() if "/" not in name]:
        return [Input(names[0] if names else "module", packages[0])]
    if len(names) > 1:
        raise DeviceError(f"choose a module, as in result[{names[0]!r}]: {', '.join(names)}")
    last = {name.split("/")[1]: data for name, data in result.artifacts.items()}
    chip = target.partition(":")[0]
    order = sorted(last, key=lambda own: own.partition(":")[0] != chip)
    return [Input(names[0], last[own]) for own in order]


class Buffer:
    """Memory on a device, which a kernel takes as a pointer. It is freed with this object."""

    def __init__(self, device: Device, address: int, size: int, owner: Handle) -> None:
        self.device, self.address, self.size = device, address, size
        self._owner = owner

    def __repr__(self) -> str:
        return f"<Buffer of {self.size} bytes at {self.address:#x} on {self.device.name}>"

    def write(self, data: Any) -> None:
        """Copies an array or bytes to the buffer's start."""
        array = host_array(data)
        if array.size > self.size:
            raise ValueError(f"{array.size} bytes do not fit a buffer of {self.size}")
        _check(api().copy_to_device(self.device._handle, self.address, array.address, array.size))

    def read(self) -> bytearray:
        data = bytearray(self.size)
        array = host_array(data)
        _check(api().copy_from_device(self.device._handle, array.address, self.address, self.size))
        return data


class LoadedModule:
    """`module["name"]` is a kernel; iterating gives the kernels' symbols."""

    def __init__(self, device: Device, handle: Handle) -> None:
        self.device, self._handle = device, handle
        self.result = Result(Outcome(json.loads(api().module_report(handle)), {}))
        """The report of what was loaded."""
        warn_of(self.result.report)

    def __repr__(self) -> str:
        return f"<LoadedModule with {', '.join(self) or 'no kernels'} on {self.device.name}>"

    def __iter__(self) -> Iterator[str]:
        index = 0
        while kernel := api().module_kernel(self._handle, index):
            yield api().kernel_name(kernel).decode(errors="replace")
            index += 1

    def __getitem__(self, name: str) -> LoadedKernel:
        """By its symbol, or by its name in C++ source."""
        kernel = c_void_p()
        if error := api().module_find_kernel(self._handle, encode(name), byref(kernel)):
            raise KeyError(error.decode(errors="replace"))
        return LoadedKernel(self, kernel)

    def variable(self, name: str) -> Buffer:
        """A global variable, by its symbol."""
        address, size = c_uint64(), c_size_t()
        _check(api().module_find_variable(self._handle, encode(name), byref(address), byref(size)))
        return Buffer(self.device, address.value, size.value, self._handle)


def _dimensions(extent: Extent, what: str) -> ctypes.Array[c_uint32]:
    sizes = [*map(operator.index, extent if isinstance(extent, Sequence) else [extent])]
    if not 1 <= len(sizes) <= 3 or not all(0 <= size < 1 << 32 for size in sizes):
        raise ValueError(f"a {what} is one to three counts below 2**32, not {extent}")
    return (c_uint32 * 3)(*[*sizes, 1, 1][:3])


class LoadedKernel:
    """Launch it as `kernel[grid, block](*arguments)`. `grid` counts workgroups."""

    def __init__(self, module: LoadedModule, kernel: c_void_p) -> None:
        self._module, self._kernel = module, kernel
        self.name: str = api().kernel_name(kernel).decode(errors="replace")
        self._parameters: list[Parameter] = []
        size, kind = c_size_t(), c_int()
        describe = api().kernel_argument
        while (
            name := describe(kernel, len(self._parameters), byref(size), byref(kind))
        ) is not None:
            self._parameters.append(Parameter(name.decode(), size.value, kind.value))

    def __repr__(self) -> str:
        return f"<LoadedKernel {self.name} on {self._module.device.name}>"

    def __getitem__(
        self, shape: tuple[Extent, Extent] | tuple[Extent, Extent, int]
    ) -> Callable[..., None]:
        """A third value is the bytes of dynamic shared memory."""
        checked = self._shape_of(shape)
        return lambda *arguments: self._run(checked, self._convert(arguments))

    @staticmethod
    def _shape_of(shape: tuple[Extent, Extent] | tuple[Extent, Extent, int]) -> tuple[Any, ...]:
        if not isinstance(shape, tuple) or len(shape) not in (2, 3):
            raise TypeError("launch it as kernel[grid, block](...)")
        grid, block = _dimensions(shape[0], "grid"), _dimensions(shape[1], "block")
        shared_bytes = operator.index(shape[2]) if len(shape) == 3 else 0
        if not 0 <= shared_bytes < 1 << 32:
            raise ValueError(f"cannot have {shared_bytes} bytes of shared memory")
        return grid, block, shared_bytes

    def _run(self, shape: tuple[Any, ...], values: list[bytes | HostArray | Buffer]) -> None:
        stopped = threading.Event()

        def stop() -> None:
            # A GPU runs on, and must not overwrite the arrays after the call has ended.
            stopped.set()
            self._module.device._cancel()

        interruptibly(lambda: self._launch(shape, values, stopped), stop)

    def _convert(self, arguments: Sequence[Any]) -> list[bytes | HostArray | Buffer]:
        if len(arguments) != len(self._parameters):
            raise TypeError(
                f"{self.name} takes {len(self._parameters)} arguments, not {len(arguments)}"
            )
        values: list[bytes | HostArray | Buffer] = []
        for index, (value, parameter) in enumerate(zip(arguments, self._parameters, strict=True)):
            try:
                if not isinstance(value, Buffer):
                    values.append(convert(value, parameter))
                elif value.device is not self._module.device:
                    raise TypeError("the buffer is another Device's")
                elif parameter.kind == VALUE:
                    raise TypeError("it takes a value, not a buffer")
                else:
                    values.append(value)
            except (TypeError, OverflowError) as error:
                raise type(error)(f"argument {index} of {self.name}: {error}") from None
        return values

    def _launch(
        self,
        shape: tuple[Any, ...],
        values: list[bytes | HostArray | Buffer],
        stopped: threading.Event,
    ) -> None:
        """Copies the arrays to the device, runs the kernel, and copies them back."""
        device = self._module.device
        arrays = [value for value in values if isinstance(value, HostArray)]
        copies = {region: device.allocate(len(region)) for region in regions_of(arrays)}
        for region, copy in copies.items():
            _check(api().copy_to_device(device._handle, copy.address, region.start, len(region)))

        def address_of(value: HostArray | Buffer) -> int:
            if isinstance(value, Buffer):
                return value.address
            for region, copy in copies.items():
                if value.size and value.address in region:
                    return copy.address + value.address - region.start
            return 0

        for array in arrays:
            # NumPy's long double is none of kiln's types.
            if array.type and array.type != "f128":
                _check(
                    api().set_element_type(device._handle, address_of(array), encode(array.type))
                )

        def pointer_to(value: HostArray | Buffer) -> bytes:
            offset = value.offset if isinstance(value, HostArray) and value.size else 0
            return (address_of(value) + offset).to_bytes(8, "little")

        words = [value if isinstance(value, bytes) else pointer_to(value) for value in values]
        _check(
            api().launch(self._kernel, *shape, (ctypes.c_char_p * len(words))(*words), len(words))
        )
        device.synchronize()
        for array in arrays:
            if array.writable and array.size and not stopped.is_set():
                source = address_of(array)
                _check(api().copy_from_device(device._handle, array.address, source, array.size))
