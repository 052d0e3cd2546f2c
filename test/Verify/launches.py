# RUN: %python %s
# REQUIRES: current-libs
"""--verify and --bisect on single launches."""

import json
import os
from array import array
from pathlib import Path

import kiln
from emulated import fault_of
from kilntest import MISCOMPILED, case, edit, report, run, write

ID = "int t = __builtin_amdgcn_workitem_id_x(), g = __builtin_amdgcn_workgroup_id_x();"
OFF = "--mllvm=-kiln-avoid-miscompiles=false"


def source(name, body, before=""):
    """The body is on line 3."""
    return write(
        name, f"{before}kernel void k(global float *a, global float *b) {{\n{ID}\n{body}\n}}"
    )


def verified(file, *words, status=0, grid=1, block=64):
    shape = (f"--grid={grid}", f"--block={block}")
    arguments = ("k", "f32[256]", "f32[256]=iota")
    return report("run", file, *arguments, *shape, "--verify", *words, status=status)


def said(made):
    return "\n".join(one["message"] for one in made["diagnostics"])


@case
def the_first_difference_is_named_with_its_store():
    source("old.cl", "a[t] = b[t] * 2;")
    source(
        "new.cl",
        "a[t] = b[t] * 2;\nif (t >= 5) ((volatile global float *)a)[t] = 0.5f;\nb[t] += t == 2;",
    )
    made = verified("new.cl", "--reference=old.cl", status=3)
    (found,) = made["findings"]
    assert (found["kind"], found["file"], found["line"]) == ("mismatch", "new.cl", 4)
    assert "0.5 in element 5 of argument 0, where old.cl has 10; 60 differ" in found["message"]
    # Memory is left as the launch alone would leave it.
    assert made["buffers"]["0"][4:6] == [8, 0.5] and made["buffers"]["1"][:4] == [0, 1, 3, 3]
    (found,) = verified(source("less.cl", "b[t] = 7;"), "--reference=old.cl", status=3)["findings"]
    assert (found["file"], found["line"]) == ("old.cl", 3)
    assert "nothing stores to element 1 of argument 0, which stays 0" in found["message"]
    assert "same answer as the code from -O0" in said(verified("new.cl"))


@case
def a_replacement_is_compared_with_its_original():
    run(
        "kiln",
        "compile",
        source("k.cl", "a[t] = b[t] * b[t];"),
        "-tgfx942",
        "--dump=d",
        "-o",
        "k.o",
    )
    (code,) = Path("d").glob("*/*/4-asm.s")
    edit(code, "v_mul_f32", "s_nop 0\nv_mul_f32")
    assert "same answer as the original" in said(verified("k.cl", "--replace=d", "--dump=d"))
    edit(code, "v_mul_f32", "v_add_f32")
    (found,) = verified("k.cl", "--replace=d", "--bisect", status=3)["findings"]
    assert found["file"] == str(code) and "no pass is to blame" in found["message"]
    assert "global_store" in code.read_text().splitlines()[found["line"] - 1]
    variables = {**os.environ, "KILN_JIT_REPLACEMENT_OBJECT": str(code), "KILN_VERIFY": "1"}
    launch = ("k.cl", "k", "--grid=1", "--block=4", "f32[4]", "f32[4]=iota")
    assert "the original has 1" in run("kiln", "run", *launch, env=variables, status=3).stderr


@case
def a_tolerance_is_for_floats_only():
    source("old.cl", "a[t] = b[t] * 1000;")
    source("new.cl", "a[t] = b[t] * 1000.01f;")
    assert "--tolerance 1e-4 would" in said(verified("new.cl", "--reference=old.cl", status=3))
    assert not verified("new.cl", "--reference=old.cl", "--tolerance=1e-4")["findings"]
    verified("new.cl", "--reference=old.cl", "--tolerance=1e-6", status=3)

    def store(value):
        return f"define amdgpu_kernel void @k(ptr %p) {{\nstore i32 {value}, ptr %p ret void }}"

    device = kiln.Device(verify=True, reference=write("k.ll", store(0x40000001)), tolerance=0.001)
    launch = device.load(store(0x40000000))["k"][1, 1]
    launch(array("f", [0]))
    assert not device.findings
    assert "stores 1073741824 in element 0" in fault_of(launch, array("i", [0]))
    launch(device.allocate(4))
    assert "as if it held f32" in device.findings[-1].message


@case
def an_order_that_matters_is_not_blamed_on_the_edit():
    for shape in ({"block": 256}, {"grid": 4}):
        source("old.cl", "a[0] = t + g; b[t + 64 * g] = 1;")
        source("new.cl", "a[0] = t + g + 1; b[t + 64 * g] = 1;")
        for name, verdict in (("old.cl", "agree"), ("new.cl", "differ too")):
            (found,) = verified(name, "--reference=old.cl", **shape)["findings"]
            assert found["kind"] == "unchecked" and "differs from itself" in found["message"]
            assert found["message"].endswith(verdict)
        # The other buffer can still be judged.
        edit("new.cl", "] = 1;", "] = 2;")
        assert "argument 1" in said(verified("new.cl", "--reference=old.cl", status=3, **shape))


@case
def what_cannot_be_judged_is_said():
    made = verified(source("k.cl", "if (t > 99) a[t] = 1;"))
    assert "changed no memory" in made["findings"][0]["message"]
    assert made["diagnostics"][-1]["severity"] == "warning"
    source("far.cl", "a[t + 256] = 1;")
    assert "since far.cl fails: out of bounds" in said(verified("k.cl", "--reference=far.cl"))
    assert "k.cl runs to its end" in said(verified("far.cl", "--reference=k.cl", status=1))
    run("kiln", "compile", "k.cl", "-t", "gfx942", "-o", "k.hsaco")
    write("other.cl", "kernel void k(global int *a) {} kernel void j() {}")
    for words, cause in (
        (["k.hsaco"], "nothing replaces; name a file with --reference"),
        (["k.cl", "-O0"], "at -O0 itself"),
        (["k.cl", "--reference=other.cl"], "other arguments in other.cl"),
        (["k.cl", "--reference=absent.cl"], "No such file"),
    ):
        assert cause in said(verified(*words, status=1))
    alone = run("kiln", "run", "k.cl", "k", "--grid=1", "--block=1", "--bisect", status=2)
    assert "--bisect needs --verify" in alone.stderr


@case
def variables_are_shared_with_the_reference():
    text = "global int sum, pace = 1; constant int table[] = {1, 2, 3};\n"
    text += "kernel void k(global int *p) { sum += pace; *p += table[sum % 3]; }"
    device = kiln.Device(verify=True)
    module = device.load(text, name="k.cl", std="cl2.0")
    module.variable("pace").write(array("i", [5]))
    for place in (array("i", [0]), array("i", [0]), module.variable("pace")):
        module["k"][1, 1](place)
    assert not device.findings and array("i", module.variable("sum").read())[0] == 15
    for old, new, named in (
        ("+= pace", "-= pace", "argument 0"),
        ("3}", "4}", "argument 0"),
        ("; }", "; ++pace; }", "'pace'"),
    ):
        device = kiln.Device(verify=True, reference=write("k.cl", text))
        module = device.load(text.replace(old, new), name="k.cl", std="cl2.0")
        module.variable("sum").write(array("i", [1]))
        assert named in fault_of(module["k"][1, 1], array("i", [0]))


@case
def a_kernel_prints_once():
    launch = (source("k.cl", 'printf("%d\\n", 7); a[0] = 1;'), "k", "f32[1]", "f32[1]")
    printed = run("kiln", "run", *launch, "--grid=1", "--block=1", "--verify").stdout
    assert printed.startswith("7\n0: f32[1] = 1")


@case
def bisecting_names_the_pass_of_a_miscompile():
    launch = ("run", write("k.cl", MISCOMPILED), "k", "u64[]=1,2,7,0,1000,1000", "u32:0")
    for chip in ("gfx942", "gfx1100"):
        options = ("--grid=1", "--block=1", "--verify", "--bisect", f"--device=emu:{chip}")
        assert not report(*launch, *options)["findings"]
        (found,) = report(*launch, *options, OFF, status=3)["findings"]
        assert "`peephole-opt`" in found["message"] and found["line"] == 6
        for kind, mark in (("mir", "S_BITCMP0_B32"), ("s", "s_bitcmp0_b32")):
            before, after = (Path(f"kiln-bisect/k/{side}.{kind}") for side in ("before", "after"))
            assert mark in after.read_text() and mark not in before.read_text()


@case
def bisecting_names_the_pass_that_relies_on_defined_behaviour():
    write("k.cl", "kernel void k(global int *p) { p[0] = p[1] + 200 > p[1]; }")
    launch = ("run", "k.cl", "k", "i32[]=7,2147483647", "--grid=1", "--block=1")
    (found,) = report(*launch, "--verify", "--bisect", status=3)["findings"]
    before, after = (Path(f"kiln-bisect/k/{side}.ll").read_text() for side in ("before", "after"))
    assert "icmp sgt" in before and "icmp sgt" not in after, json.dumps(found)
    run("kiln", "compile", "kiln-bisect/k/before.ll", "-o", "k.hsaco")
    source("k.cl", "a[t] = 2;")
    source("other.cl", "a[t] = 3;")
    assert "without any pass" in said(
        verified("k.cl", "--bisect", "--reference=other.cl", status=3)
    )
