"""Tensors and arrays in the host's memory, as a kernel's pointers."""

from __future__ import annotations

import functools
import sys
from typing import Any

from .._arguments import HostArray


@functools.cache
def _tensor_type() -> Any:
    ndarray: Any = sys.modules["numpy"].ndarray

    class Tensor(ndarray):  # type: ignore[misc]
        """An array with what Triton and its autotuner use of a PyTorch tensor."""

        def data_ptr(self) -> int:
            return int(self.ctypes.data)

        def ptr_range(self) -> int:
            return len(_storage_of_array(self))

        def zero_(self) -> None:
            self.fill(0)

        def clone(self) -> Any:
            return self.copy()

        def copy_(self, other: Any) -> None:
            self[...] = other

    return Tensor


def as_tensors(value: Any) -> Any:
    """`value`, with NumPy's arrays and scalars in forms that Triton takes."""
    numpy = sys.modules.get("numpy")
    if numpy is None:
        return value
    if isinstance(value, numpy.ndarray):
        return value.view(_tensor_type())
    if isinstance(value, numpy.generic):
        return value.item()
    if isinstance(value, tuple):
        parts = [as_tensors(part) for part in value]
        return value._make(parts) if hasattr(value, "_make") else tuple(parts)
    return value


def _storage_of_array(array: Any) -> range:
    while hasattr(array.base, "__array_interface__") and hasattr(array.base, "strides"):
        array = array.base
    if not array.size:
        return range(0)
    reaches = [(size - 1) * step for size, step in zip(array.shape, array.strides, strict=True)]
    start = array.ctypes.data + sum(min(reach, 0) for reach in reaches)
    return range(start, start + sum(map(abs, reaches)) + array.itemsize)


def host_array_of(tensor: Any, element: str) -> HostArray:
    """All of the storage that `tensor` is a view of, as a kernel may use that on a GPU too."""
    address = tensor.data_ptr()
    # What triton.reinterpret gives has the tensor as its base.
    while not hasattr(tensor, "untyped_storage") and not hasattr(tensor, "__array_interface__"):
        if not hasattr(tensor, "base"):
            raise TypeError(
                f"{type(tensor).__name__} is no tensor of PyTorch's or array of NumPy's"
            )
        tensor = tensor.base
    if hasattr(tensor, "untyped_storage"):
        if tensor.device.type != "cpu":
            raise TypeError(f"the emulator takes tensors on the CPU, not on {tensor.device}")
        own = tensor.untyped_storage()
        storage, writable = range(own.data_ptr(), own.data_ptr() + own.nbytes()), True
    else:
        if not tensor.dtype.isnative:
            raise TypeError(f"a device cannot use elements of the type {tensor.dtype.str}")
        storage, writable = _storage_of_array(tensor), tensor.flags.writeable
    return HostArray(
        tensor, storage.start, len(storage), writable, element, address - storage.start
    )
