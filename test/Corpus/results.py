# RUN: %python %s
# REQUIRES: clang-23, rocprim, hip, current-libs
"""What kiln makes of the corpus computes the right thing, on the emulator."""

import json
import math
import random
from array import array
from itertools import accumulate

import kiln
from kilntest import CLANG_23, CORPUS, SOURCE, case, run

CHANCE = random.Random(1)


def launches(name):
    """For each chip and LLVM, a function that runs one program of a Triton kernel."""
    for chip, lanes in (("gfx942", 64), ("gfx1100", 32)):
        source = CORPUS / f"triton-3.9/{chip}/{name}.ll"
        shape = json.loads(source.with_suffix(".json").read_text())
        for options in ({}, {"llvm": CLANG_23}):
            device = kiln.Device(f"emu:{chip}")
            kernel = device.load(source, fp_contract="fast", **options)[shape["name"]]
            launch = kernel[1, lanes * shape["num_warps"], shape["shared"]]
            # Triton adds two pointers, to scratch memory that these kernels do not use.
            spare = (array("f", [0]), array("f", [0]))
            yield lambda *arguments, launch=launch, spare=spare: launch(*arguments, *spare)


def floats(count):
    return array("f", (CHANCE.uniform(-1, 1) for _ in range(count)))


def are_close(got, wanted):
    return all(
        math.isclose(*pair, rel_tol=1e-4, abs_tol=1e-6) for pair in zip(got, wanted, strict=True)
    )


@case
def softmax():
    values = floats(1008)
    total = sum(map(math.exp, values))
    for launch in launches("softmax"):
        out = floats(len(values))
        launch(values, out, len(values))
        assert are_close(out, [math.exp(value) / total for value in values])


@case
def recurrence():
    decays, values = floats(512), floats(512)
    steps = zip(decays, values, strict=True)
    wanted = list(accumulate(steps, lambda state, step: step[0] * state + step[1], initial=0))[1:]
    for launch in launches("recurrence"):
        out = floats(512)
        launch(decays, values, out)
        assert are_close(out, wanted)


@case
def rocprim_program():
    build = ("kiln", "compile", SOURCE / "corpus/primitives.hip", "-t", "gfx90a", "--emit", "exe")
    old = (
        "--code-object-version=4",
        "--clang-option=-Wno-missing-template-arg-list-after-template-kw",
    )
    for llvm in ([], ["--llvm", CLANG_23]):
        run(*build, *old, *llvm, "-o", "program")
        assert run("kiln", "exec", "--", "./program").stdout == "PASSED\n"
        assert "nothing found" in run("kiln", "exec", "--sanitize", "--", "./program").stderr
