# RUN: %python %s
"""Compiled kernels give what the same source gives on the host."""

from emulated import CHIPS, KERNELS, Reference
from kilntest import case

SOURCE = KERNELS / "kernels.cpp"
REFERENCE = Reference(SOURCE)
assert len(REFERENCE.outputs) >= 30
assert all(any(output) for output in REFERENCE.outputs.values())


@case
def main_chips():
    REFERENCE.check(SOURCE, [(chip, level) for chip in CHIPS for level in ("-O0", "-O3")])


@case
def nothing_is_found_in_them():
    builds = [(chip, "-O3") for chip in CHIPS] + [("gfx942", "-O0"), ("gfx1201", "-O0")]
    REFERENCE.check(SOURCE, builds, sanitize=True)


@case
def other_chips_and_conventions():
    preload = ("-mllvm", "-amdgpu-kernarg-preload-count=2")
    builds = [
        ("gfx900", "-O2", "-mcode-object-version=4"),
        ("gfx950", "-O2", "-mcode-object-version=5", *preload),
        ("gfx1010", "-O2", "-mwavefrontsize64"),
        ("gfx1151", "-O2"),
        ("gfx1200", "-O2", "-mwavefrontsize64"),
        ("gfx1201", "-O2", "-Xclang", "-target-feature", "-Xclang", "+real-true16"),
    ]
    REFERENCE.check(SOURCE, builds)
