"""Launches Triton kernels through Triton's own HIP driver, which PyTorch would otherwise feed."""

import ctypes
from typing import ClassVar

import numpy as np
import triton
import triton.language as tl
from triton.backends.amd.driver import HIPDriver, HIPLauncher, HIPUtils

hip = ctypes.CDLL("libamdhip64.so")


class Driver(HIPDriver):
    def __init__(self):
        self.utils, self.launcher_cls = HIPUtils(), HIPLauncher
        self.get_current_device = lambda: 0
        self.get_current_stream = lambda _: 0


class Tensor:
    dtype = tl.float32
    # Were one freed, a later array could lie where memory is still registered.
    registered: ClassVar = []

    def __init__(self, array, register=True):
        self.array = array.astype("f4")
        if register:
            size = ctypes.c_size_t(self.array.nbytes)
            assert hip.hipHostRegister(ctypes.c_void_p(self.data_ptr()), size, 0) == 0
            self.registered.append(self.array)

    def data_ptr(self):
        return self.array.ctypes.data


@triton.jit
def softmax(out, rows, width, block: tl.constexpr):
    columns = tl.arange(0, block)
    places = tl.program_id(0) * width + columns
    row = tl.load(rows + places, columns < width, other=-float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(out + places, powers / tl.sum(powers), columns < width)


triton.runtime.driver.set_active(Driver())
rows = Tensor(np.random.default_rng(0).normal(size=(4, 200)))
powers = np.exp(rows.array)
for options in ({}, {"launch_cooperative_grid": True}):
    out = Tensor(np.zeros((4, 200)))
    softmax[4,](out, rows, 200, 256, **options)
    np.testing.assert_allclose(out.array, powers / powers.sum(axis=1, keepdims=True), rtol=1e-5)
print(triton.runtime.driver.active.get_current_target().arch)
try:
    softmax[4,](out, Tensor(powers, register=False), 200, 256)
except ValueError as error:
    print(error)
