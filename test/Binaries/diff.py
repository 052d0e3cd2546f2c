# RUN: %python %s
# REQUIRES: ptxas, nvdisasm
"""kiln diff, on binaries and saved reports."""

import json
from pathlib import Path

from binaries import build, save
from kilntest import INPUTS, SQUARE, case, edit, read, report, run, write

OLD = {"same": "light", "edited": "light", "grows": "light", "spilling": "light", "gone": "light"}
NEW = {"same": "light", "edited": "other", "grows": "heavy", "spilling": "spills", "new": "light"}


def changes(*words, **options):
    return {c["name"]: c for c in report("diff", *words, **options)["diff"]["changes"]}


def save_report(path, *words):
    return write(path, run("kiln", *words, "--json").stdout)


def changed_lines(change):
    return [" ".join(x.split()) for x in change["instructions"].splitlines() if x[0] in "+-"]


@case
def kernel_by_kernel():
    build("old.hipfb", "gfx90a", OLD, "--compress")
    build("new.hsaco", "gfx90a", NEW)
    found = changes("old.hipfb", "new.hsaco")
    assert {name: (c["status"], c["regressions"]) for name, c in found.items()} == {
        "edited": ("changed", []),
        "grows": ("changed", ["occupancy"]),
        "spilling": ("changed", ["spills"]),
        "new": ("added", []),
        "gone": ("removed", []),
    }
    assert found["edited"]["changed"] == ["code"] and found["gone"]["new"] is None
    before, after = (found["grows"][side]["registers"] for side in ("old", "new"))
    table = run("kiln", "diff", "old.hipfb", "new.hsaco").stdout
    assert f"{before} -> {after}" in table.splitlines()[1] and "worse: occupancy" in table
    assert table.endswith("3 kernels changed, 1 added, 1 removed, 1 unchanged\n")

    errors = run("kiln", "diff", "old.hipfb", "new.hsaco", "--check", status=3).stderr
    assert (
        "'grows' for gfx90a has an occupancy" in errors and "'spilling' for gfx90a spills" in errors
    )
    run("kiln", "diff", "new.hsaco", "old.hipfb", "--check")
    run("kiln", "diff", "old.hipfb", "new.hsaco", "--check", "--kernel", "e*")
    build("more.hsaco", "gfx90a", OLD | {"extra": "spills"})
    assert "'extra'" in run("kiln", "diff", "old.hipfb", "more.hsaco", "--check", status=3).stderr
    build("apart.hsaco", "gfx90a", {"apart": "light"})
    assert (
        "nothing to check"
        in run("kiln", "diff", "old.hipfb", "apart.hsaco", "--check", status=1).stderr
    )
    run("kiln", "diff", "old.hipfb", status=2)

    save_report("old.json", "info", "old.hipfb")
    save_report("new.json", "compile", "new.ll", "-t", "gfx90a", "-o", "/dev/null")
    for pair in (("old.json", "new.hsaco"), ("old.hipfb", "new.json"), ("old.json", "new.json")):
        saved = changes(*pair, "--check", status=3)
        assert set(saved) == set(found) - {"edited"}
        assert all(
            change["regressions"] == found[name]["regressions"] for name, change in saved.items()
        )
    assert not changes("new.json", "new.hsaco")
    run("kiln", "diff", "old.json", "new.hsaco", "--instructions", status=2)
    assert (
        "same --block-size"
        in run("kiln", "diff", "old.json", "new.hsaco", "--block-size=64", status=1).stderr
    )


@case
def pairing():
    light, heavy = (build(f"{body}.hipfb", "gfx90a", {"k": body}) for body in ("light", "heavy"))
    # A library repeats names, and may order its bundles differently.
    assert not changes(save("a", light + heavy), save("b", heavy + light))
    build("both.hipfb", "gfx90a:xnack-,gfx1100", {"k": "light"})
    found = report("diff", "light.hipfb", "both.hipfb")["diff"]["changes"]
    assert [(c["target"], c["status"]) for c in found] == [
        ("gfx90a:xnack-", "changed"),
        ("gfx1100", "added"),
    ]
    build("other.hsaco", "gfx1100", {"k": "light"})
    assert "target" in changes("light.hipfb", "other.hsaco")["k"]["changed"]
    save_report("both.json", "info", "both.hipfb")
    assert not changes("both.json", "other.hsaco", "-t", "gfx1100")


@case
def amd_instructions():
    run("kiln", "compile", SQUARE, "-t", "gfx942", "-o", "old.s")
    write("new.s", Path("old.s").read_text())
    edit("new.s", "v_mul_f32_e32 v2", "s_nop 3\nv_add_f32_e32 v2")
    edit("new.s", ".amdhsa_ieee_mode 1", ".amdhsa_ieee_mode 0")
    for name in ("old", "new"):
        run("kiln", "compile", f"{name}.s", "-o", f"{name}.hsaco")
    for kind in ("hsaco", "s"):
        assert changed_lines(changes(f"old.{kind}", f"new.{kind}", "--instructions")["square"]) == [
            "- v_mul_f32_e32 v2, v2, v2",
            "+ s_nop 3",
            "+ v_add_f32_e32 v2, v2, v2",
            "- .amdhsa_ieee_mode 1",
            "+ .amdhsa_ieee_mode 0",
        ]
    assert (
        "\n+  s_nop 3\n" in run("kiln", "diff", "old.hsaco", "new.hsaco", "--instructions").stdout
    )


@case
def a_called_function_counts_too():
    for name, value in (("old", 1), ("new", 2)):
        source = f"""target triple = "amdgcn-amd-amdhsa"
        define internal void @callee(ptr %p) noinline {{
          store volatile i32 {value}, ptr %p
          ret void
        }}
        define amdgpu_kernel void @k(ptr %p) {{ call void @callee(ptr %p)  ret void }}"""
        run("kiln", "compile", write(f"{name}.ll", source), "-t", "gfx90a", "-o", f"{name}.hsaco")
    (change,) = changes("old.hsaco", "new.hsaco", "--instructions").values()
    assert (change["name"], change["kind"]) == ("callee", "function")
    assert [line[0] + line[-1] for line in changed_lines(change)] == ["-1", "+2"]


@case
def nvidia():
    build("old.fatbin", "sm_90", OLD)
    build("new.fatbin", "sm_90", NEW)
    found = report("diff", "old.fatbin", "new.fatbin", "--instructions", "--check", status=3)
    by_format = {(c["name"], (c["new"] or c["old"])["format"]): c for c in found["diff"]["changes"]}
    assert found["diff"]["unchanged"] == 2
    assert by_format["spilling", "cubin"]["regressions"] == ["stack"]
    assert [line[0] for line in changed_lines(by_format["edited", "cubin"])] == ["-", "+"]
    assert "1073741824" in changed_lines(by_format["edited", "ptx"])[1]
    # The report of a compile has ptxas's spills.
    for name in ("old", "new"):
        save_report(f"{name}.json", "compile", f"{name}.ll", "-t", "sm_90", "-o", f"{name}.cubin")
    assert changes("old.json", "new.json")["spilling"]["regressions"] == ["spills"]
    assert not changes("new.json", "new.cubin")


@case
def a_report_of_schema_1_still_opens():
    fixture = INPUTS / "formats/report-1.json"
    run("kiln", "diff", fixture, fixture, "--check")
    newer = json.loads(read(fixture))
    kernel = newer["modules"][0]["kernels"][0]
    kernel["spilled_vgprs"] += 2
    kernel["a_later_field"] = [1]
    (change,) = changes(fixture, write("newer.json", json.dumps(newer))).values()
    assert change["changed"] == ["spilled_vgprs"] and change["regressions"] == ["spills"]
    assert change["old"]["occupancy"] == kernel["occupancy"]

    text = fixture.read_text()
    faults = {
        "has schema 2": text.replace('"schema": 1', '"schema": 2'),
        "not valid JSON": text[:300],
        "not valid JSON: [6:": text.replace('"name": ', '"name" ', 1),
        "not a report": '{"other": 1}',
        "'registers' is not a valid count": text.replace('"registers": ', '"registers": -', 1),
        "nested more than": '{"modules": ' + "[" * 1_000_000,
    }
    for cause, content in faults.items():
        assert cause in run("kiln", "diff", write("bad.json", content), fixture, status=1).stderr
