# RUN: %python %s
# REQUIRES: clang-23
"""A JIT variable's file may take the place of a whole module, if it keeps the module's kernels."""

import os

from kilntest import case, report, run, write

LAUNCH = ("answer", "--grid", 1, "--block", 1, "i32[1]", "i32:7")
# No back end could compile this, and its loop leaves values that refer to each other.
BROKEN = """declare i32 @absent()
define amdgpu_kernel void @answer(ptr %out, i32 %x) {
  br label %again
again:
  %sum = phi i32 [ %x, %0 ], [ %next, %again ]
  %step = call i32 @absent()
  %next = add i32 %sum, %step
  br label %again
}
"""


def build(output, name="answer", x="i32", amount=1):
    body = f"%y = add {x} %x, {amount}\n  store {x} %y, ptr %out\n  ret void"
    ir = write("made.ll", f"define amdgpu_kernel void @{name}(ptr %out, {x} %x) {{\n  {body}\n}}\n")
    run("kiln", "compile", ir, "-t", "gfx942", "-o", output)
    return output


def launch(original, replacement, *options, status=0):
    env = {**os.environ, "KILN_JIT_REPLACEMENT_OBJECT": replacement}
    return report("run", original, *LAUNCH, *options, env=env, status=status)


@case
def an_original_that_does_not_compile_still_gives_its_kernels():
    original = write("broken.ll", BROKEN)
    for options in ((), ("--llvm", os.environ["TEST_CLANG_23"])):
        assert launch(original, build("fits.o"), *options)["buffers"]["0"] == [8]
        (error,) = launch(original, build("wide.s", x="i64"), *options, status=1)["diagnostics"]
        assert error["file"] == "wide.s" and "changes the arguments" in error["message"], error


@case
def of_several_modules_it_replaces_the_one_that_shares_a_kernel():
    run("llvm-ar", "rc", "both.a", build("a.hsaco"), build("q.hsaco", name="question"))
    for name, answer, replaced in (("answer", 9, [1, 0]), ("question", 8, [0, 1])):
        result = launch("both.a", build("edited.o", name=name, amount=2))
        assert result["buffers"]["0"] == [answer]
        assert [len(module["replaced"]) for module in result["modules"]] == replaced


@case
def a_hit_does_not_excuse_a_replacement_from_the_check():
    fits = build("fits.o")
    original = build("narrow.hsaco", amount=2)
    assert [launch(original, fits)["modules"][0]["cached"] for _ in range(2)] == [False, True]
    (error,) = launch(build("wide.hsaco", x="i64"), fits, status=1)["diagnostics"]
    assert "changes the arguments" in error["message"]
