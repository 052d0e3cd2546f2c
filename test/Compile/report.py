# RUN: %python %s
# REQUIRES: ptxas
import re

from kilntest import INPUTS, SQUARE, by_name, case, compiled, read, report, run, write

AMD = INPUTS / "figures.amd.ll"


def occupancy(kernel, *options):
    return by_name(compiled(AMD, *options))[kernel]["occupancy"]


@case
def lds_is_rounded_up_to_blocks_first():
    # Five groups would be two waves for one of the SIMDs.
    assert occupancy("odd_lds", "-t", "gfx90a") == {
        "block_size": 64,
        "waves_per_simd": 1,
        "warps_per_sm": None,
        "fraction": 0.125,
        "limited_by": ["shared"],
        "next_step": "300 fewer shared bytes give 2 waves",
    }


@case
def a_wgp_pools_its_lds():
    assert occupancy("wgp", "-t", "gfx1100")["waves_per_simd"] == 6  # 3 groups, 4 SIMDs.
    assert occupancy("cu", "-t", "gfx1100")["waves_per_simd"] == 4  # 1 group, 2 SIMDs.
    assert occupancy("wgp", "-t", "gfx1100", "--dynamic-shared", "25K")["waves_per_simd"] == 0


@case
def each_kernel_has_its_own_figures():
    kernels = by_name(compiled(AMD, "-t", "gfx900"))
    assert kernels["light"]["spilled_vgprs"] == kernels["light"]["stack_bytes"] == 0
    assert kernels["spills"]["spilled_vgprs"] > 0 < kernels["spills"]["stack_bytes"]
    assert kernels["spills"]["spill_store_bytes"] is None


@case
def accumulators_share_the_register_file():
    write(
        "k.ll",
        'define amdgpu_kernel void @_Z1kv() "amdgpu-flat-work-group-size"="1,256" {\n'
        'call void asm sideeffect "", "~{v4},~{a127}"()\n ret void }',
    )
    (kernel,) = compiled("k.ll", "-t", "gfx942")["kernels"]
    assert (kernel["registers"], kernel["vgprs"], kernel["agprs"]) == (136, 5, 128)
    assert kernel["demangled"] == "k()"
    assert kernel["occupancy"]["next_step"] == "8 fewer registers give 4 waves"


@case
def a_reservation_counts_only_when_it_alone_limits():
    write("k.ll", 'define amdgpu_kernel void @k() "amdgpu-waves-per-eu"="2,2" '
          '"amdgpu-flat-work-group-size"="64,64" { ret void }')  # fmt: skip
    (kernel,) = compiled("k.ll", "-t", "gfx90a")["kernels"]
    assert kernel["occupancy"]["waves_per_simd"] == 2 and kernel["registers"] == 176
    assert by_name(compiled(AMD, "-t", "gfx90a"))["wgp"]["registers"] < 8


@case
def info_gives_the_same_table():
    made = run("kiln", "compile", AMD, "-t", "gfx942", "-o", "k.hsaco").stdout
    assert run("kiln", "info", "k.hsaco").stdout + "wrote k.hsaco\n" == made
    assert re.search(r"odd_lds +gfx942 +\d+ +0 +13100 B +0 +1/8 +12% +shared +300 fewer", made)
    ordered = run("kiln", "info", "k.hsaco", "--sort", "spills").stdout
    assert ordered.splitlines()[1].startswith("spills")


@case
def the_block_size_is_the_option_then_required_then_maximum_then_256():
    def sizes(*options):
        module = compiled(INPUTS / "figures.nv.ll", "-t", "sm_80", *options)
        return [by_name(module)[name]["occupancy"]["block_size"] for name in ("tile", "light")]

    assert sizes() == [96, 256] and sizes("--block-size", "32") == [32, 32]
    assert occupancy("light", "-t", "gfx90a")["block_size"] == 1024
    too_large = occupancy("odd_lds", "-t", "gfx90a", "--block-size", "128")
    assert too_large["fraction"] == 0 and too_large["limited_by"] == ["block_size"]


@case
def limits_make_a_gate():
    write("k.hsaco", "kept")
    for limit in ("--max-spills=0", "--max-registers=8", "--min-occupancy=0.5"):
        done = run("kiln", "compile", AMD, "-t", "gfx900", limit, "-o", "k.hsaco", status=3)
        assert limit.replace("=", " ") in done.stderr and "odd_lds" in done.stdout
    assert read("k.hsaco") == b"kept"
    run("kiln", "compile", SQUARE, "-t", "gfx900", "--max-spills=0", "--min-occupancy=1")
    run("kiln", "compile", INPUTS / "figures.nv.ll", "-t", "sm_80", "--max-spills=8", status=3)


@case
def a_limit_on_an_unknown_figure_is_an_error():
    run("kiln", "compile", INPUTS / "square.nv.ll", "-t", "sm_80", "-o", "k.cubin")
    assert "only ptxas's log" in run("kiln", "info", "k.cubin", "--max-spills=0", status=1).stderr
    run("kiln", "compile", SQUARE, "-t", "gfx900", "-o", "k.ll", "--max-registers=99", status=1)
    assert compiled(SQUARE, "-t", "gfx900", "-o", "k.ll")["kernels"][0]["registers"] is None


@case
def log_and_times():
    shown = run("kiln", "compile", INPUTS / "square.nv.ll", "-t", "sm_80", "--log", "--time").stdout
    assert "ptxas info    : Used" in shown and re.search(r"ir +linked +optimized +asm", shown)
    timings = compiled(SQUARE, "-t", "gfx900")["timings_ms"]
    assert list(timings) == ["ir", "linked", "optimized", "asm", "object", "binary"]


@case
def json_is_printed_on_failure_too():
    (error,) = report("compile", INPUTS / "bad/undefined_call.ll", "-t", "gfx900", status=1)[
        "diagnostics"
    ]
    assert (error["severity"], error["line"]) == ("error", 4)
    assert "--nonsense" in report("compile", "--nonsense", status=2)["diagnostics"][0]["message"]


@case
def damaged_binaries_are_errors():
    run("kiln", "compile", SQUARE, "-t", "gfx900", "-o", "k.hsaco")
    run("truncate", "-s", "1000", "k.hsaco")
    assert "k.hsaco: error: truncated or damaged" in run("kiln", "info", "k.hsaco", status=1).stderr
