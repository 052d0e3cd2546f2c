# RUN: %python %s
# REQUIRES: ptxas, nvdisasm, hip, current-libs, corpus, rocrand
"""`explain` names the right causes, and its figures agree with the compilers' own."""

import os
import re
from pathlib import Path

import kiln
from kilntest import CORPUS, SOURCE, case, compiled, report, run, write

PLANTED = """{include}
__device__ inline float fetch(volatile float *p) {{
  return *p;
}}
__global__ void {bounds} k(volatile float *p, int rounds) {{
  float outer[{outer}], inner[{inner}];
#pragma unroll
  for (int i = 0; i < {outer}; ++i) outer[i] = p[i];
#pragma nounroll
  for (int round = 0; round < rounds; ++round) {{
#pragma unroll
    for (int i = 0; i < {inner}; ++i) inner[i] = fetch(p + i);
#pragma unroll
    for (int i = 0; i < {inner}; ++i) p[i] = inner[{inner} - 1 - i];
  }}
#pragma unroll
  for (int i = 0; i < {outer}; ++i) p[i] = outer[i];
}}
"""
OUTER_LINE, INNER_LINE = 8, 3


def planted(outer, inner, bounds="", name="k.hip"):
    include = "#include <hip/hip_runtime.h>" * name.endswith(".hip")
    return write(name, PLANTED.format(**locals()))


def explained(*words):
    (module,) = report("explain", *words)["modules"]
    (kernel,) = module["kernels"]
    return kernel, kernel["explanation"]


@case
def planted_arrays_are_named():
    for name, target in (("k.hip", "gfx942"), ("k.hip", "gfx1100"), ("k.cu", "sm_90")):
        kernel, why = explained(planted(20, 50, name=name), "-t", target)
        first, second, *_ = why["peak"]["holders"]
        assert (first["file"], first["line"], second["line"]) == (name, INNER_LINE, OUTER_LINE)
        # ptxas loads the pointer on the line of its first use.
        assert (first["registers"], second["registers"]) in ((50, 20), (50, 22)), why
        assert sum(one["registers"] for one in why["peak"]["holders"]) == why["peak"]["registers"]
        assert why["spills"] == []
        assert kernel["registers"] == compiled(name, "-t", target)["kernels"][0]["registers"]


@case
def the_launch_bound_is_blamed_and_a_trial_is_true():
    kernel, why = explained(planted(10, 160), "-t", "gfx942")
    assert why["register_cap"] == {"registers": 128, "reason": "the launch bound of 1024 threads"}
    (compile_says,) = compiled("k.hip", "-t", "gfx942")["kernels"]
    assert "launch bound of 1024 threads caps it at 128" in compile_says["occupancy"]["next_step"]
    assert (why["spills"][0]["line"], why["spills"][0]["loop_depth"]) == (INNER_LINE, 1)
    assert {one["loop_depth"] for one in why["spills"] if one["line"] == OUTER_LINE} <= {0}
    assert kernel["spilled_vgprs"] > 0
    assert len(run("kiln", "explain", "k.hip", "-t", "gfx942").stdout.splitlines()) <= 10
    for trial in why["trials"]:
        bounds = trial["change"].split(", with")[0]
        (real,) = compiled(planted(10, 160, bounds), "-t", "gfx942")["kernels"]
        assert (trial["registers"], trial["occupancy"]) == (real["registers"], real["occupancy"])
        assert trial["spills"] == real["spilled_vgprs"] == 0
    assert len(why["trials"]) == 2


@case
def each_cap_is_what_the_compiler_stops_at():
    waves, most = "__attribute__((amdgpu_waves_per_eu(8)))", "__attribute__((amdgpu_num_vgpr(40)))"
    option = "--ptxas-option=--maxrregcount=40"
    for name, bounds, reason, *words in (
        ("k.hip", "", "launch bound of 1024", "-t", "gfx900"),
        ("k.hip", "", "launch bound of 1024", "-t", "gfx1030"),
        ("k.hip", "", "launch bound of 1024", "-t", "gfx1100", "--wave-size=64"),
        ("k.hip", "__launch_bounds__(64)", "the chip", "-t", "gfx1030"),
        ("k.hip", waves, "amdgpu-waves-per-eu=8", "-t", "gfx942"),
        ("k.hip", most, "amdgpu-num-vgpr=40", "-t", "gfx942"),
        ("k.cu", "__launch_bounds__(1024)", "launch bound of 1024", "-t", "sm_90"),
        ("k.cu", "__launch_bounds__(256, 3)", "256 threads and 3 blocks", "-t", "sm_90"),
        ("k.cu", "", "the chip", "-t", "sm_90"),
        ("k.cu", "", "the chip", "-t", "sm_80"),
        ("k.cu", "", "--maxrregcount", "-t", "sm_90", option),
    ):
        kernel, why = explained(planted(10, 270, bounds, name), *words)
        cap = why["register_cap"]
        assert (reason in cap["reason"], cap["registers"]) == (True, kernel["registers"]), cap
        assert why["spills"][0]["line"] in (INNER_LINE, OUTER_LINE), words
        if reason != "the chip":
            assert max(trial["registers"] for trial in why["trials"]) > kernel["registers"], words


@case
def a_binary_says_what_it_can():
    source = planted(10, 100, "__attribute__((amdgpu_waves_per_eu(8)))")
    run("kiln", "compile", source, "-t", "gfx942", "-o", "k.hsaco")
    _, why = explained("k.hsaco")
    assert why["register_cap"]["registers"] == 64
    assert why["register_cap"]["reason"].startswith("an attribute or option, perhaps; the launch")
    assert "it spills at 64 registers; an attribute" in run("kiln", "info", "k.hsaco").stdout
    holder = why["peak"]["holders"][0]
    assert (holder["line"], holder["instruction"].split()[0]) == (None, "flat_load_dword")
    assert why["trials"] == []
    lineless = run("kiln", "explain", SOURCE / "examples/kernels.mlir", "-t", "gfx942").stdout
    assert "alive at kernels.mlir:" in lineless
    assert "no kernel" in run("kiln", "explain", "k.hsaco", "--kernel", "x", status=1).stderr


@case
def spills_are_those_that_llvm_marks():
    seen = 0
    # From gfx10 on, it marks a whole clause at once.
    for source in sorted(CORPUS.glob("large/gfx9*/*.ll")):
        result = kiln.compile(source, target=source.parent.name, asm_verbose=True, keep_stages=True)
        (kernel,) = kiln.explain(result.binary).kernels.values()
        spills = [one for one in kernel.explanation["spills"] if one["kind"] == "vector"]
        for key, mark in (("stores", "Spill"), ("loads", "Reload")):
            marked = len(re.findall(rf"^\tscratch_.*Folded {mark}", result.stages["asm"], re.M))
            assert sum(one[key] for one in spills) == marked, source
            seen += marked
    assert seen > 400


@case
def no_peak_exceeds_the_registers():
    files = [*CORPUS.glob("triton-3.9/*/*.hsaco"), *CORPUS.glob("triton-3.9/*/*.cubin")]
    files.append(Path(os.environ["TEST_ROCRAND"]))
    kernels = [one for file in files for one in kiln.explain(file).kernels.values()]
    shares = sorted(one.explanation["peak"]["registers"] / one.registers for one in kernels)
    print(len(kernels), "kernels; median", shares[len(shares) // 2], "most", shares[-1])
    assert len(kernels) > 600
    assert shares[-1] <= 1
    assert shares[len(shares) // 2] > 0.8
    assert all(one.registers <= one.explanation["register_cap"]["registers"] for one in kernels)
