# RUN: %python %s
# REQUIRES: ptxas, cuobjdump, nvdisasm
"""NVIDIA code before and after the device link: its figures, and patching it."""

import re
import shutil
from pathlib import Path

import kiln
from editing import disasm
from kilntest import by_name, case, edit, read, report, run, write

HERE = Path.cwd()
TOP = """extern __device__ float work(float *, int);
__device__ int counter;
extern "C" __global__ void top(float *o, int n) { o[threadIdx.x] = work(o, n); counter += 0x1111; }
int main() { top<<<1, 1>>>(nullptr, 0); }
"""
WORK = """__device__ float work(float *o, int n) {
  float a[100], t = 1;
#pragma unroll
  for (int i = 0; i < 100; i++) a[i] = o[i * n];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 100; i++) t = t * a[99 - i] + a[i];
  return t;
}
"""
ALONE = 'extern "C" __global__ void top(int *o) { *o += 0x1111; }'


def nvcc(*words):
    return run("nvcc", "-arch=sm_90", *words)


def edited_ptx(file):
    disasm(file, output="edited.ptx")
    edit("edited.ptx", str(0x1111), str(0x3333))
    return "edited.ptx"


def refused(file, *options):
    error = run("kiln", "patch", file, *options, "-o", "refused", status=1).stderr
    assert not Path("refused").exists()
    return error


def kind_of(cubin):
    return read(cubin)[16:18]


nvcc("-dc", write("top.cu", TOP), write("work.cu", WORK))
nvcc("-dlink", "top.o", "work.o", "-o", "link.o")
nvcc("top.o", "work.o", "-o", "program")
run("ar", "rc", "linked.a", "top.o", "work.o", "link.o")
OBJECT, OTHER, PROGRAM = HERE / "top.o", HERE / "work.o", HERE / "program"


@case
def unlinked_figures_are_marked():
    before, after = (by_name(report("info", f)["modules"][0])["top"] for f in (OBJECT, PROGRAM))
    assert (before["unlinked"], after["unlinked"]) == (True, False)
    assert before["registers"] < 100 < after["registers"]
    row = rf"top +sm_90 unlinked +{before['registers']}\+ +\? +0\+ +0\+ +<=64/64"
    assert re.search(row, run("kiln", "info", OBJECT).stdout)
    assert re.search(row, repr(kiln.info(OBJECT)))
    assert "+" not in run("kiln", "info", HERE / "link.o").stdout


@case
def and_pass_no_gate():
    write("saved.json", run("kiln", "info", OBJECT, "--json").stdout)
    disasm(OBJECT, output="top.ptx")
    for words in (
        ("info", OBJECT, "--max-registers=255"),
        ("info", OBJECT, "--min-occupancy=0.1"),
        ("compile", "top.ptx", "--allow-undefined", "--max-spills=0"),
        ("diff", OBJECT, OBJECT, "--check"),
        ("diff", "saved.json", "saved.json", "--check"),
    ):
        assert "after the device link" in run("kiln", *words, status=1).stderr, words
    # What is too much before the link is too much after it.
    run("kiln", "info", OBJECT, "--max-registers=8", status=3)
    # A program is judged by what was linked.
    run("kiln", "info", PROGRAM, "--max-registers=255")
    run("kiln", "info", PROGRAM, "--max-registers=64", status=3)
    run("kiln", "diff", PROGRAM, PROGRAM, "--check")


@case
def a_patched_object_links_and_has_the_change():
    done = run("kiln", "patch", OBJECT, "--with", edited_ptx(OBJECT), "-o", "top.o")
    assert "only through a new device link" in done.stderr
    nvcc("top.o", OTHER, "-o", "program")
    code = run("cuobjdump", "-sass", "program").stdout
    assert "0x3333" in code and "0x1111" not in code


@case
def a_cubin_keeps_its_kind():
    write("k.cu", ALONE)
    nvcc("-ptx", "k.cu")
    edit("k.ptx", str(0x1111), str(0x3333))
    kinds = {"whole": [], "rdc": ["-rdc=true"], "ewp": ["-ewp"]}
    for name, flags in kinds.items():
        nvcc("-cubin", *flags, "k.cu", "-o", name)
    assert len({kind_of(name) for name in kinds}) == 3
    for name in kinds:
        run("kiln", "patch", name, "--with", "k.ptx", "-o", "patched")
        assert kind_of("patched") == kind_of(name)
        assert "0x3333" in run("nvdisasm", "patched").stdout
        for other in kinds.keys() - {name}:
            assert "but the one that it replaces is" in refused(name, "--with", other)


@case
def relocatable_ptx_is_checked_as_such():
    run("nvcc", "-arch=compute_90", "-rdc=true", "-fatbin", HERE / "top.cu", "-o", "k.fatbin")
    done = run("kiln", "patch", "k.fatbin", "--with", edited_ptx("k.fatbin"), "-o", "patched")
    assert "could not be checked" not in done.stderr
    edit("edited.ptx", "add.s32", "nonsense.s32")
    assert "nonsense" in refused("k.fatbin", "--with", "edited.ptx")


@case
def what_has_been_linked_is_refused_with_advice_that_works():
    ptx = edited_ptx(OBJECT)
    assert "already been through the device link" in refused(HERE / "linked.a", "--with", ptx)
    error = refused(PROGRAM, "--with", ptx)
    assert "already been through the device link" in error
    run("ptxas", "-arch=sm_90", "--compile-only", ptx, "-o", "top.cubin")
    run("nvlink", "-arch=sm_90", "top.cubin", shutil.copy(OTHER, "."), "-o", "linked.cubin")
    choice = re.search(r"--image \d+", error)[0].split()
    run("kiln", "patch", PROGRAM, *choice, "--with", "linked.cubin", "-o", "patched")
    run("kiln", "extract", "patched", *choice, "-o", "images")
    assert "0x3333" in run("nvdisasm", *Path("images").iterdir()).stdout


@case
def exported_variables_stay():
    ptx = edited_ptx(OBJECT)
    edit(ptx, ".u32 counter;", ".u32 counter[2];")
    assert "'counter' had 4 bytes and now has 8" in refused(OBJECT, "--with", ptx)
    edit(edited_ptx(OBJECT), "counter", "renamed")
    assert "lacks the variable 'counter'" in refused(OBJECT, "--with", ptx)
