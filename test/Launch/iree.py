# RUN: %venv %s
# REQUIRES: numpy, iree-compile, iree-runtime
"""IREE's own runtime drives the stand-in for HIP, and IREE's CPU back end is the judge."""

from pathlib import Path

import numpy as np
from kilntest import SOURCE, case, run

MODEL = SOURCE / "corpus/classifier.mlir"
RUNNER = SOURCE / ".deps/iree-runtime/iree/_runtime_libs/iree-run-module"
OPERANDS = [((64, 256), "f2"), ((256, 128), "f2"), ((128,), "f4"), ((128, 32), "f2")]
INPUTS = []
for position, (shape, kind) in enumerate(OPERANDS):
    np.save(f"{position}.npy", np.random.default_rng(position).normal(0, 0.3, shape).astype(kind))
    INPUTS.append(f"--input=@{Path.cwd()}/{position}.npy")


def classify(*command):
    done = run(*command, "--function=classify", *INPUTS, "--output=@result.npy", timeout=300)
    assert not done.stderr, done.stderr
    result = np.load("result.npy")
    Path("result.npy").unlink()
    return result


run("iree-compile", MODEL, "--iree-hal-target-device=local", "--iree-llvmcpu-target-cpu=generic",
    "--iree-hal-local-target-device-backends=llvm-cpu", "-o", "cpu.vmfb")  # fmt: skip
EXPECTED = classify(RUNNER, "--device=local-sync", "--module=cpu.vmfb")


@case
def a_model_with_streams_and_with_graphs():
    assert len(set(EXPECTED.argmax(axis=1))) > 8, "the rows should differ"
    for chip in ("gfx942", "gfx1100"):
        target = ("--iree-hal-target-device=hip", f"--iree-rocm-target={chip}")
        run("iree-compile", MODEL, *target, "-o", "hip.vmfb")
        for streams in ("true", "false"):
            options = ("--device=hip", "--module=hip.vmfb", f"--hip_use_streams={streams}")
            result = classify("kiln", "exec", "--device", f"emu:{chip}", "--", RUNNER, *options)
            print(chip, streams, np.abs(result - EXPECTED).max())
            # The hidden layer is rounded to f16, after sums in another order.
            np.testing.assert_allclose(result, EXPECTED, rtol=5e-3)
