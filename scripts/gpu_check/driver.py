"""The vendor's driver, called directly, so that none of kiln's code judges kiln's output."""

import ctypes
from ctypes import byref, c_int, c_int32, c_size_t, c_void_p

# CUfunction_attribute and hipFunction_attribute agree on these.
SHARED_BYTES, STACK_BYTES, REGISTERS, MAX_DYNAMIC_SHARED = 1, 3, 4, 8


class DriverError(Exception):
    pass


class Driver:
    """The two drivers' calls differ only in their names."""

    def __init__(self, library: ctypes.CDLL, prefix: str, renamed: dict[str, str]) -> None:
        self.library, self.prefix, self.renamed = library, prefix, renamed
        self.call("Init", 0)

    def call(self, name: str, *arguments: object) -> None:
        symbol = self.prefix + self.renamed.get(name, name)
        if status := self.library[symbol](*arguments):
            raise DriverError(f"{symbol} failed with the error {status}")

    def number(self, name: str, *arguments: object) -> int:
        value = c_int()
        self.call(name, byref(value), *arguments)
        return value.value

    def handle(self, name: str, *arguments: object) -> c_void_p:
        value = c_void_p()
        self.call(name, byref(value), *arguments)
        return value

    def load(self, image: bytes) -> c_void_p:
        return self.handle("ModuleLoadData", image)

    def function(self, module: c_void_p, name: str) -> c_void_p:
        return self.handle("ModuleGetFunction", module, name.encode())

    def resident_blocks(self, function: c_void_p, threads: int, shared: int) -> int:
        return self.number("OccupancyMaxActiveBlocksPerMultiprocessor", function, threads,
                           c_size_t(shared))  # fmt: skip

    def answer(self, image: bytes) -> int:
        """What the kernel `answer` of cases/answer.mlir, or an edit of it, makes of 7."""
        module, out = self.load(image), self.handle("MemAlloc", c_size_t(4))
        x, result = c_int32(7), c_int32()
        arguments = (c_void_p * 2)(ctypes.addressof(out), ctypes.addressof(x))
        self.call(
            "LaunchKernel", self.function(module, "answer"), *[1] * 6, 0, None, arguments, None
        )
        self.call("MemcpyDtoH", byref(result), out, c_size_t(4))
        self.call("MemFree", out)
        self.call("ModuleUnload", module)
        return result.value


def open_cuda(ordinal: int) -> Driver:
    later = ("MemAlloc", "MemFree", "MemcpyDtoH", "CtxPushCurrent")
    driver = Driver(ctypes.CDLL("libcuda.so.1"), "cu", {name: f"{name}_v2" for name in later})
    context = driver.handle("DevicePrimaryCtxRetain", driver.number("DeviceGet", ordinal))
    driver.call("CtxPushCurrent", context)
    return driver


def open_hip(library: str, ordinal: int) -> Driver:
    of_modules = ("LaunchKernel", "OccupancyMaxActiveBlocksPerMultiprocessor")
    renamed = {"MemAlloc": "Malloc", "MemFree": "Free"} | {n: f"Module{n}" for n in of_modules}
    driver = Driver(ctypes.CDLL(library), "hip", renamed)
    driver.call("SetDevice", ordinal)
    return driver
