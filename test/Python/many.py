# REQUIRES: python-packages, ptxas, hip, old-libs, current-libs
# RUN: %venv %s
"""compile_many, locally and on a node that sees none of the files."""

import contextlib
import io
import itertools
import multiprocessing
import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import kiln
from expect import raises
from kilntest import CUDA, ENDLESS, INPUTS, SQUARE, case, write

SOURCE = """\
#include "runtime.h"
#include <deep/factor.h>
#include NAMED
__global__ void scale(float *p, const char **names) {
  *p *= FACTOR + OFFSET + EXTRA;
  names[0] = __FILE__;
  names[1] = header();
}
"""


def variant(number):
    return SQUARE.read_text().replace("%x, %x", f"%x, {number}.0")


def settle(folder, variables):
    os.chdir(folder)
    os.environ.update(variables, KILN_CACHE_DIR=f"{folder}/cache", TMPDIR=folder)


def node(**variables):
    """A process in another folder, where no relative path of this one's leads anywhere."""
    Path("node").mkdir(exist_ok=True)
    context = multiprocessing.get_context("forkserver")
    return ProcessPoolExecutor(1, context, settle, (os.path.abspath("node"), variables))


def locally():
    jobs = [variant(0), {"source": variant(1), "opt-level": 0}, kiln.Job(SQUARE, target="gfx90a")]
    results = {one.index: one for one in kiln.compile_many(jobs, target="gfx942", opt_level=2)}
    assert results[0].binary == kiln.compile(variant(0), target="gfx942", opt_level=2).binary
    assert results[1].binary == kiln.compile(variant(1), target="gfx942", opt_level=0).binary
    assert results[2].target == "gfx90a" and results[2].job is jobs[2]
    raises(TypeError, "iterable", lambda: list(kiln.compile_many(variant(0))))


def results_come_as_they_finish():
    # Neither the first job nor the list ever ends.
    jobs = itertools.chain([ENDLESS], map(variant, itertools.count()))
    with contextlib.closing(kiln.compile_many(jobs, target="gfx942", jobs=2)) as results:
        assert 0 not in [next(results).index for _ in range(30)]


def failures():
    jobs = [variant(1), variant("x"), Path("absent.ll")]
    with node() as remote:
        for executor in (None, remote):
            stream = kiln.compile_many(jobs, executor, target="gfx942", return_exceptions=True)
            good, bad, absent = sorted(stream, key=lambda one: one.index)
            assert good.binary and bad.diagnostics[0].line == 15
            assert absent.diagnostics[0].file == "absent.ll"
            stream = kiln.compile_many(jobs[:2], executor, target="gfx942")
            raises(kiln.CompileError, "job 1: module:15", lambda stream=stream: list(stream))
        stream = kiln.compile_many([SQUARE], remote, target="gfx942", output="lost.hsaco")
        raises(ValueError, "'output' is for a local compile", lambda: list(stream))


def progress():
    for wanted in (True, None):
        with contextlib.redirect_stderr(io.StringIO()) as printed:
            list(kiln.compile_many([variant(1), variant(2)], target="gfx942", progress=wanted))
        assert "2/2" in printed.getvalue() if wanted else not printed.getvalue()


def jobs_carry_their_files():
    write("src/scale.cpp", SOURCE)
    write("src/runtime.h", '#include <hip/hip_runtime.h>\n#include "../common/öff set.h"\n')
    write("common/öff set.h", "#define OFFSET 2\n__device__ auto header() { return __FILE__; }\n")
    write("include/deep/factor.h", "#define FACTOR 3\n")
    write("src/named.h", "#define EXTRA 4\n")
    write(
        "caller.ll",
        variant(1).replace("fmul float %x, 1.0", "call float @f(float %x)")
        + "declare float @f(float)",
    )
    write("callee.ll", "define float @f(float %x) {\n %y = fadd float %x, 5.0\n ret float %y\n}")
    # The node has another file under one of the names.
    write("node/include/deep/factor.h", "#define FACTOR 99\n")
    hip = {"include": "include", "define": 'NAMED="named.h"'}
    jobs = [
        kiln.Job(Path("src/scale.cpp"), headers=["src/named.h"], **hip),
        kiln.Job(Path("src/scale.cpp"), headers=["src/named.h"], debug=True, **hip),
        kiln.Job(Path("caller.ll"), link="callee.ll"),
    ]
    expected = {one.index: one.binary for one in kiln.compile_many(jobs, target="gfx942")}
    assert b"src/../common/" in expected[0]
    with node() as remote:
        results = kiln.compile_many(jobs, remote, target="gfx942")
        assert {one.index: one.binary for one in results} == expected
        broken = kiln.compile_many(
            [write("k.cl", "kernel void")], remote, target="gfx942", debug=True
        )
        raises(kiln.CompileError, "job 0: k.cl:1:", lambda: list(broken))
        write("include/deep/factor.h", "#define FACTOR 7\n")
        (edited,) = kiln.compile_many(jobs[:1], remote, target="gfx942")
        assert list(Path("node").glob("kiln-files-*"))
    assert not list(Path("node").glob("kiln-files-*"))
    assert edited.binary != expected[0]
    assert edited.binary == kiln.compile(Path("src/scale.cpp"), target="gfx942", **hip).binary


def another_toolchain():
    def build(remote, target):
        source = INPUTS / "square.nv.ll" if "sm_" in target else SQUARE
        return list(kiln.compile_many([source], remote, target=target, return_exceptions=True))

    ptxas = write("ptxas", f'#!/bin/sh\nexec {CUDA}/bin/ptxas "$@"\n').absolute()
    ptxas.chmod(0o755)
    with node(KILN_PTXAS=str(ptxas)) as remote:
        raises(kiln.ToolchainError, f"ptxas: {ptxas} (hash", lambda: build(remote, "sm_90"))
        assert build(remote, "gfx942")[0].binary
    with node(KILN_DEVICE_LIBS=os.environ["TEST_OLD_LIBS"], KILN_SKIP_OPT="1") as remote:
        error = raises(
            kiln.ToolchainError, "AMD device libraries: /usr", lambda: build(remote, "gfx942")
        )
        assert "KILN_SKIP_OPT: '1' on the node, but not set here" in str(error)
    # Content counts, not the place.
    shutil.copytree(os.environ["TEST_CURRENT_LIBS"], "node/libs")
    with node(KILN_DEVICE_LIBS="libs") as remote:
        assert build(remote, "gfx942")[0].binary


if __name__ == "__main__":
    for test in (
        locally,
        results_come_as_they_finish,
        failures,
        progress,
        jobs_carry_their_files,
        another_toolchain,
    ):
        case(test)
