"""What the tests of launching share."""

import ctypes
import json
import os
from ctypes import byref, c_char_p, c_size_t, c_uint32, c_uint64, c_void_p

from kilntest import BUILD, SOURCE, Library, run


class JitError(Exception):
    pass


def refused(action, *arguments, **options):
    try:
        action(*arguments, **options)
    except JitError as error:
        return str(error)
    raise AssertionError(f"{action.__name__}{arguments} worked")


def with_variables(**variables):
    return {"env": {**os.environ, **{name: str(value) for name, value in variables.items()}}}


def build_example():
    library = BUILD / "lib"
    run("clang", "-std=c99", "-Wall", "-Wextra", "-Werror", SOURCE / "examples/jit.c",
        f"-I{SOURCE}/include", f"-L{library}", "-lkiln", f"-Wl,-rpath,{library}",
        "-o", "jit")  # fmt: skip
    return os.path.abspath("jit")


def answer_ir(operation, convention="amdgpu_kernel", x="i32"):
    """A kernel with the example's name and arguments."""
    return f"""define {convention} void @answer(ptr %out, {x} %x) {{
  %y = {operation}
  store {x} %y, ptr %out
  ret void
}}
"""


class Device:
    """kiln/jit.h, call for call."""

    def __init__(self, name, **options):
        self.handle = c_void_p()
        # The device has to outlive its session.
        with Library(**options) as library:
            self.api = library.api
            self.call("device_open", library.session, name and name.encode(), byref(self.handle))
        self.target = self.text("device_target", self.handle)

    def text(self, name, *arguments):
        result = self.api[f"kiln_{name}"]
        result.restype = c_char_p
        value = result(*arguments)
        return None if value is None else value.decode()

    def call(self, name, *arguments):
        if error := self.text(name, *arguments):
            raise JitError(error)

    def load(self, source, name="module", **options):
        """`source` is a path, or the text itself."""
        module = c_void_p()
        words = [word for pair in Library.encoded(options) for word in pair]
        pairs = (c_char_p * (len(words) + 1))(*words, None)
        if isinstance(source, str):
            data = source.encode()
            arguments = ("module_load", self.handle, name.encode(), data, c_size_t(len(data)))
        else:
            arguments = ("module_load_file", self.handle, bytes(source))
        self.call(*arguments, pairs, byref(module))
        return module

    def report(self, module):
        return json.loads(self.text("module_report", module))

    def kernel(self, module, name):
        kernel = c_void_p()
        self.call("module_find_kernel", module, name.encode(), byref(kernel))
        return kernel

    def variable(self, module, name):
        address, size = c_uint64(), c_size_t()
        self.call("module_find_variable", module, name.encode(), byref(address), byref(size))
        return address, size.value

    def upload(self, value, address=None):
        size = c_size_t(ctypes.sizeof(value))
        if address is None:
            address = c_uint64()
            self.call("allocate", self.handle, size, byref(address))
        self.call("copy_to_device", self.handle, address, byref(value), size)
        return address

    def download(self, address, kind):
        value = kind()
        size = c_size_t(ctypes.sizeof(value))
        self.call("copy_from_device", self.handle, byref(value), address, size)
        return value

    def launch(self, kernel, *values, grid=(1, 1, 1), block=(1, 1, 1), shared=0):
        pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        shape = (c_uint32 * 3)(*grid), (c_uint32 * 3)(*block)
        self.call("launch", kernel, *shape, shared, pointers, c_size_t(len(values)))

    def answer(self, module, name="answer"):
        out = self.upload(ctypes.c_int32(-1))
        self.launch(self.kernel(module, name), out, ctypes.c_int32(7))
        value = self.download(out, ctypes.c_int32).value
        self.call("free", self.handle, out)
        return value
