"""Finds libkiln, and declares its functions. ctypes releases the GIL around each call."""

import ctypes
import functools
import os
import sys
from ctypes import c_char_p, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

_LIBRARY = "lib/libkiln.so.0"

# The result, then the arguments, as in kiln.h and jit.h. Pointers to outputs are c_void_p.
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "session_create": (c_void_p, c_void_p),
    "session_destroy": (None, c_void_p),
    "request_create": (c_void_p, c_char_p),
    "request_destroy": (None, c_void_p),
    "request_append": (None, c_void_p, c_char_p, c_char_p),
    "request_add_input": (None, c_void_p, c_char_p, c_char_p, c_size_t),
    "request_add_file": (None, c_void_p, c_char_p),
    "request_cancel": (None, c_void_p),
    "run": (c_void_p, c_void_p, c_void_p),
    "result_destroy": (None, c_void_p),
    "result_error": (c_char_p, c_void_p),
    "result_report": (c_char_p, c_void_p),
    "result_name": (c_char_p, c_void_p, c_size_t),
    "result_get": (c_void_p, c_void_p, c_char_p, c_void_p),
    "device_open": (c_char_p, c_void_p, c_char_p, c_void_p),
    "device_destroy": (None, c_void_p),
    "device_cancel": (None, c_void_p),
    "device_name": (c_char_p, c_void_p),
    "device_target": (c_char_p, c_void_p),
    "device_report": (c_char_p, c_void_p, c_void_p),
    "module_load": (c_char_p, c_void_p, c_char_p, c_char_p, c_size_t, c_void_p, c_void_p),
    "module_load_file": (c_char_p, c_void_p, c_char_p, c_void_p, c_void_p),
    "module_destroy": (None, c_void_p),
    "module_report": (c_char_p, c_void_p),
    "module_kernel": (c_void_p, c_void_p, c_size_t),
    "module_find_kernel": (c_char_p, c_void_p, c_char_p, c_void_p),
    "module_find_variable": (c_char_p, c_void_p, c_char_p, c_void_p, c_void_p),
    "kernel_name": (c_char_p, c_void_p),
    "kernel_argument": (c_char_p, c_void_p, c_size_t, c_void_p, c_void_p),
    "allocate": (c_char_p, c_void_p, c_size_t, c_void_p),
    "set_element_type": (c_char_p, c_void_p, c_uint64, c_char_p),
    "free": (c_char_p, c_void_p, c_uint64),
    "copy_to_device": (c_char_p, c_void_p, c_uint64, c_void_p, c_size_t),
    "copy_from_device": (c_char_p, c_void_p, c_void_p, c_uint64, c_size_t),
    "launch": (c_char_p, c_void_p, c_void_p, c_void_p, c_uint32, c_void_p, c_size_t),
    "synchronize": (c_char_p, c_void_p),
}


def prefix() -> str:
    """The folder with bin/, lib/ and libexec/: the package's own, or the build folder."""
    for folder in map(os.path.abspath, sys.modules[__name__.rpartition(".")[0]].__path__):
        for candidate in (folder, os.path.dirname(os.path.dirname(folder))):
            if os.path.exists(os.path.join(candidate, _LIBRARY)):
                return str(candidate)
    raise ImportError(
        f"{os.path.dirname(__file__)} has no {_LIBRARY}; install kiln with pip, "
        "or build it and put build/python on PYTHONPATH"
    )


class _Functions:
    """`api().run` is `kiln_run`."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL(os.path.join(prefix(), _LIBRARY))

    def __getattr__(self, name: str) -> Any:
        function = self._library[f"kiln_{name}"]
        function.restype, *arguments = _FUNCTIONS[name]
        function.argtypes = arguments
        setattr(self, name, function)
        return function


api = functools.cache(_Functions)


class Handle:
    """Owns a C object. A call that is given it keeps it alive, in whichever thread."""

    def __init__(self, pointer: int | None, destroy: Any) -> None:
        self._as_parameter_ = c_void_p(pointer)
        self._destroy = destroy

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        # The members of a cycle end in any order, so a buffer may still pass its device.
        pointer, self._as_parameter_ = self._as_parameter_, c_void_p()
        self._destroy(pointer)


def encode(text: str) -> bytes:
    """For a name or an option, which C would cut off at a NUL."""
    if "\0" in text:
        raise ValueError(f"{text!r} holds a NUL character")
    return os.fsencode(text)


def word_array(pairs: list[tuple[str, str]]) -> "ctypes.Array[c_char_p]":
    """The C API's `keys_and_values`."""
    words = [encode(word) for pair in pairs for word in pair]
    return (c_char_p * (len(words) + 1))(*words, None)
