# REQUIRES: python-packages, rocrand, ptxas
# RUN: %venv %s
"""info, kernel_info, diff, extract, disasm and patch."""

import os
import pickle
import re

import kiln
from expect import raises
from kilntest import SOURCE, SQUARE, WORKLOADS, case, code_of, read, report, run, write

ROCRAND = os.environ["TEST_ROCRAND"]


@case
def info_is_the_commands():
    found = kiln.info(ROCRAND, kernel="*xorwow*")
    assert found.report == report("info", ROCRAND, "--kernel", "*xorwow*")
    assert len(found.kernels) == sum(len(module.kernels) for module in found.modules) > 20
    assert found.modules[0].image["file"] == ROCRAND and "more kernels" in repr(found)
    made = kiln.compile(SQUARE, target="gfx942")
    for source in (made, made.binary):
        assert kiln.info(source).kernels["square"].registers == made.kernels["square"].registers
    raises(kiln.CompileError, "absent.so", lambda: kiln.info("absent.so"))


@case
def kernel_info_agrees_with_the_comments_of_llc():
    for name, chip in (("large", "gfx942"), ("large", "gfx1100"), ("tiny", "gfx906")):
        source = run("opt", "-O3", "-S", f"-mcpu={chip}", WORKLOADS / f"{name}.amd.ll").stdout
        text = run("llc", f"-mcpu={chip}", input=source).stdout
        said = dict(re.findall(r"^; (\w+): (\d+)$", text, re.M))
        for isa in (text, re.sub(r";.*", "", text)):
            (kernel,) = kiln.kernel_info(isa).values()
            figures = (
                kernel.vgprs,
                kernel.sgprs,
                kernel.stack_bytes,
                kernel.occupancy.waves_per_simd,
            )
            keys = "NumVgprs", "TotalNumSgprs", "ScratchSize", "Occupancy"
            assert figures == tuple(int(said[key]) for key in keys), (figures, said)
    raises(kiln.CompileError, "isa.s", lambda: kiln.kernel_info("no assembly"))


@case
def diff():
    old, new = (kiln.compile(SQUARE, target="gfx942", opt_level=level) for level in (3, 0))
    assert not kiln.diff(old, old.binary) and str(kiln.diff(old, old)) == "0 changed, 1 unchanged"
    changed = pickle.loads(pickle.dumps(kiln.diff(old, new, instructions=True)))
    (change,) = changed.changes
    before, after = old.kernels["square"].code_bytes, new.kernels["square"].code_bytes
    assert (change.old.code_bytes, change.new.code_bytes) == (before, after)
    assert f"code_bytes {before} -> {after}" in str(changed) and "\n+" in change.instructions
    assert vars(change).keys() == kiln.Change.__annotations__.keys()
    assert "<td" in changed._repr_html_()
    assert not kiln.diff(kiln.info(old), new).compares_code
    other = kiln.compile(SOURCE / "examples/kernels.mlir", target="gfx942")
    assert {one.status for one in kiln.diff(old, other).changes} == {"added", "removed"}


@case
def extract_disassemble_edit_and_patch():
    made = kiln.compile(SQUARE, target="gfx942,gfx1100")
    bundle = kiln.compile(SQUARE, target="gfx942,gfx1100", emit="bundle")
    assert set(kiln.extract(bundle).values()) == set(made.artifacts.values())
    raises(kiln.Error, "target=", lambda: kiln.disasm(bundle))

    edited = kiln.disasm(bundle, target="gfx942").replace("v_mul_f32", "v_add_f32")
    write("edited.s", edited)
    patched = kiln.patch(bundle, edited)
    assert patched == kiln.patch(bundle.binary, "edited.s")
    assert [one.target for one in kiln.diff(bundle, patched).changes] == ["gfx942"]
    kiln.extract(patched, target="gfx942", output="images")
    kiln.compile(SQUARE.read_text().replace("fmul", "fadd"), target="gfx942", output="sum.hsaco")
    (image,) = os.listdir("images")
    assert code_of(f"images/{image}") == code_of("sum.hsaco")
    assert kiln.patch(bundle, edited, output="out.hipfb") == read("out.hipfb")
