# RUN: %python %s
# REQUIRES: current-libs
"""What a kernel learns from the runtime, and the device libraries that rely on it."""

import itertools
import math
import random
from array import array
from pathlib import Path

from emulated import CHIPS, Device, Reference, fault_of, words
from kilntest import case, run, write

SHAPE = """
#include "lanes.h"
extern "C" u64 __ockl_get_global_id(u32), __ockl_get_num_groups(u32), __ockl_get_local_size(u32);
extern "C" u32 __ockl_get_work_dim();
extern __attribute__((address_space(3))) u32 dynamic[];
KERNEL(shape) {
  u32 x = __ockl_get_global_id(0), y = __ockl_get_global_id(1), z = __ockl_get_global_id(2);
  u32 *mine = out + 4 * (x + 10 * (y + 9 * z)), own = 0;
  dynamic[99] = 5;
  u32 *volatile pointers[] = {(u32 *)&dynamic[99], &own};
  mine[0] = x << 16 | y << 8 | z;
  mine[1] = __ockl_get_num_groups(1) << 8 | __ockl_get_local_size(2);
  mine[2] = __ockl_get_work_dim();
  mine[3] = *pointers[0] + *pointers[1];
}
"""


def bitcode(text, chip, *flags):
    """kiln links the device libraries as it loads this."""
    target = ["--target=amdgcn-amd-amdhsa", f"-mcpu={chip}", "-nogpulib", "-c", "-emit-llvm", "-O1"]
    run("clang++", *target, *Reference.FLAGS, *flags, write("kernel.cpp", text), "-o", "kernel.bc")
    return Path("kernel.bc")


@case
def three_dimensions_in_each_code_object_version():
    places = itertools.product(range(14), range(9), range(10))
    expected = array("I", (n for z, y, x in places for n in (x << 16 | y << 8 | z, 0x307, 3, 5)))
    shape = {"grid": (2, 3, 2), "block": (5, 3, 7)}
    for chip, version in itertools.product(("gfx906", "gfx942", "gfx1030"), (4, 5, 6)):
        source = bitcode(SHAPE, chip, f"-mcode-object-version={version}")
        module = Device(chip).load(source, code_object_version=version)
        output = words(len(expected))
        module.launch("shape", words(1), output, **shape, shared=400)
        assert output == expected, (chip, version)
    assert "396 of LDS" in fault_of(module.launch, "shape", words(1), output, **shape, shared=396)


# Each with the largest size of an argument, as a power of ten.
FUNCTIONS = {"sin": 30, "cos": 30, "tan": 6, "exp": 1.9, "log": 30, "atan": 9, "tanh": 1, "erf": 1}
FUNCTIONS |= {"cbrt": 30, "log1p": 3, "asinh": 9}


@case
def mathematical_functions():
    chance, count = random.Random(1), len(FUNCTIONS)
    text = '#include "lanes.h"\n'
    for kind in ("f32", "f64"):
        text += "".join(f'extern "C" {kind} __ocml_{name}_{kind}({kind});\n' for name in FUNCTIONS)
        text += f"KERNEL(on_{kind}) {{ auto *x = reinterpret_cast<{kind} *>(out) + local();\n"
        for index, name in enumerate(FUNCTIONS):
            text += f"x[{64 * index}] = __ocml_{name}_{kind}(x[{64 * index}]);\n"
        text += "}\n"
    for chip in CHIPS:
        module = Device(chip).load(bitcode(text, chip))
        for kind, code, ulp in (("f32", "f", 2**-23), ("f64", "d", 2**-52)):
            powers = [chance.uniform(-3, top) for top in FUNCTIONS.values() for _ in range(64)]
            inputs = array(code, (10**power for power in powers))
            outputs = inputs[:]
            module.launch(f"on_{kind}", words(1), outputs)
            for index in range(64 * count):
                name = list(FUNCTIONS)[index // 64]
                exact = getattr(math, name)(inputs[index])
                close = math.isclose(outputs[index], exact, rel_tol=4 * ulp)
                assert close, (chip, kind, name, inputs[index], outputs[index], exact)
