"""Turns Python's values into a kernel's arguments."""

from __future__ import annotations

import ctypes
import math
import operator
import struct
from typing import Any, NamedTuple

# kiln_argument_kind
VALUE, POINTER, VALUE_OR_POINTER = range(3)

_FLOAT_FORMATS = {2: "<e", 4: "<f", 8: "<d"}
# The letters of `struct`, as NumPy's kinds.
_KINDS = {
    letter: kind
    for kind, letters in (("i", "bhilq"), ("u", "BHILQ"), ("f", "efd"))
    for letter in letters
}


class Parameter(NamedTuple):
    type: str
    """Of the value, or of what is pointed to, as in "f32"; empty if not known."""
    size: int
    kind: int


class HostArray(NamedTuple):
    owner: object
    """Keeps the memory in place."""
    address: int
    size: int
    writable: bool
    type: str
    """As in "f32" or "u8"; empty for other elements."""
    offset: int = 0
    """Of the byte that the kernel's pointer is to lead to."""


def _unsigned(type_name: str) -> str:
    return type_name.replace("u", "i")


def _element_type(interface: dict[str, Any]) -> str:
    order, kind, size = interface["typestr"][0], interface["typestr"][1], interface["typestr"][2:]
    if order == ">" or kind == "O":
        raise TypeError(f"a device cannot use elements of the type {interface['typestr']}")
    return f"{kind}{8 * int(size)}" if kind in "iuf" else ""


def host_array(value: Any) -> HostArray:
    """For a NumPy array, or anything with the buffer protocol."""
    scattered = TypeError("the array is not C-contiguous; use numpy.ascontiguousarray")
    if interface := getattr(value, "__array_interface__", None):
        if interface.get("strides") is not None:
            raise scattered
        address, read_only = interface["data"]
        return HostArray(
            (value, interface), address, value.nbytes, not read_only, _element_type(interface)
        )
    view = memoryview(value)
    if not view.c_contiguous:
        raise scattered
    letters = ctypes.c_char * view.nbytes
    owner = letters.from_buffer_copy(view) if view.readonly else letters.from_buffer(view)
    kind = _KINDS.get(view.format.lstrip("@=<")) if view.itemsize > 1 else None
    type_name = f"{kind}{8 * view.itemsize}" if kind else ""
    return HostArray(owner, ctypes.addressof(owner), view.nbytes, not view.readonly, type_name)


def _is_scalar(value: object) -> bool:
    return isinstance(value, int | float) or getattr(value, "ndim", None) == 0


def _integer(number: int, parameter: Parameter) -> bytes:
    bits = 8 * parameter.size
    lowest = 0 if parameter.type.startswith("u") else -(1 << (bits - 1))
    # LLVM IR has no signs, so "i32" may stand for "u32".
    if not lowest <= number < 1 << bits:
        raise OverflowError(f"{number} does not fit {parameter.type or f'{bits} bits'}")
    return (number % (1 << bits)).to_bytes(parameter.size, "little")


def _bfloat16(number: float) -> bytes:
    if math.isfinite(number) and number:
        # Rounding to eight bits at once, since by way of f32 it would round twice.
        step = 2.0 ** max(math.frexp(number)[1] - 8, -133)
        number = math.copysign(round(number / step) * step, number)
    return struct.pack("<f", number)[2:]


def _scalar(value: Any, parameter: Parameter) -> bytes:
    is_integer = isinstance(value, int)
    if parameter.type == "bf16":
        return _bfloat16(float(value))
    if parameter.type.startswith("f"):
        return struct.pack(_FLOAT_FORMATS[parameter.size], float(value))
    if parameter.type:
        return _integer(operator.index(value), parameter)
    # The binary has only the size, so the value's own type decides.
    if hasattr(value, "dtype"):
        return _exactly(value.tobytes(), parameter)
    if is_integer and parameter.size <= 8:
        return _integer(value, parameter)
    if not is_integer and parameter.size in _FLOAT_FORMATS:
        return struct.pack(_FLOAT_FORMATS[parameter.size], value)
    raise TypeError(f"it takes {parameter.size} bytes, not a number")


def _exactly(data: bytes, parameter: Parameter) -> bytes:
    if len(data) != parameter.size:
        raise TypeError(f"it takes {parameter.size} bytes, not {len(data)}")
    return data


def convert(value: Any, parameter: Parameter) -> bytes | HostArray:
    """The argument's bytes, or the array whose copy on the device it points to."""
    if parameter.kind == VALUE:
        if _is_scalar(value):
            return _scalar(value, parameter)
        if parameter.type or hasattr(value, "ndim"):
            raise TypeError(f"it takes {parameter.type or 'a value'}, not {type(value).__name__}")
        return _exactly(bytes(memoryview(value)), parameter)
    if value is None:
        return bytes(8)
    # An array without dimensions can be assigned to, unlike a scalar of NumPy's.
    if _is_scalar(value) and not hasattr(value, "__setitem__"):
        if parameter.kind == POINTER:
            raise TypeError("it takes an array, not a number; give an address as ctypes.c_void_p")
        return _scalar(value, parameter)
    if isinstance(value, ctypes.c_void_p):
        return bytes(value)
    array = host_array(value)
    # Any memory may be looked at as bytes.
    wanted = "" if parameter.type in ("i8", "u8") else _unsigned(parameter.type)
    if wanted == "bf16" and _unsigned(array.type) == "i16":  # NumPy has no such type of its own.
        return array._replace(type=wanted)
    if wanted and array.type and wanted != _unsigned(array.type):
        raise TypeError(f"it takes an array of {parameter.type}, not of {array.type}")
    return array


def regions_of(arrays: list[HostArray]) -> list[range]:
    """The host addresses that the arrays cover. Arrays that overlap share a region."""
    regions: list[range] = []
    for array in sorted(arrays, key=lambda array: array.address):
        end = array.address + array.size
        if regions and array.address < regions[-1].stop:
            regions[-1] = range(regions[-1].start, max(regions[-1].stop, end))
        elif array.size:
            regions.append(range(array.address, end))
    return regions
