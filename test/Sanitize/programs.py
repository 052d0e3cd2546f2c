# RUN: %python %s
# REQUIRES: hip, current-libs
"""--sanitize and --verify under `kiln exec`."""

import json
import os
from pathlib import Path

from kilntest import SOURCE, case, edit, run, write
from sanitizing import INPUTS

CACHE = ("--cache-dir", os.path.abspath("cache"))


def build(source, *words):
    run("kiln", "compile", source, "--emit=exe", "-t", "gfx942", "-o", "program", *words, *CACHE)


@case
def allocations_are_unwritten_until_they_are_filled():
    build(INPUTS / "allocations.hip", "-g")
    for how in ("memset", "rows", "copy", "kernel", "pinned", "managed"):
        done = run("kiln", "exec", "--sanitize", "./program", how)
        assert done.stdout == "2\n" and "nothing found in" in done.stderr
    for how in ("memset", "rows", "copy", "kernel"):
        words = ("--sanitize", "--check-report=found.json", "./program", f"{how}-half")
        done = run("kiln", "exec", *words, status=3)
        # The program goes on, and hears of it once.
        assert done.stdout == "2\n" and done.stderr.count("error: uninitialized") == 1
        (found,) = json.loads(Path("found.json").read_text())["findings"]
        assert "atomicAdd" in Path(found["file"]).read_text().splitlines()[found["line"] - 1]
    run("kiln", "exec", "./program", "none", env={**os.environ, "KILN_SANITIZE": "1"}, status=3)
    assert not run("kiln", "exec", "./program", "none").stderr


@case
def an_edit_to_a_finished_program_is_verified():
    build(SOURCE / "examples/square.hip")
    text = run("kiln", "disasm", "program", "-o", "-").stdout
    edit(write("harmless.s", text), "v_mul_f32", "s_nop 0\n\tv_mul_f32")
    edit(write("harmful.s", text), "v_mul_f32", "v_add_f32")
    done = run("kiln", "exec", "--verify", "--replace=asm=harmless.s", "./program")
    assert done.stdout == "PASSED!\n" and "1 gave the same answer as the original" in done.stderr
    run("kiln", "patch", "program", "--with", "harmful.s", "-o", "patched")
    for words in (("--replace=asm=harmful.s", "./program"), ("--reference=program", "./patched")):
        done = run("kiln", "exec", "--verify", *words, status=3)
        assert "mismatch: this stores 1 in element 0 of argument 0" in done.stderr
        assert "has 0.25" in done.stderr and "FAILED" in done.stdout
    said = run("kiln", "exec", "--verify", "./program").stderr
    assert "nothing replaces" in said and "warning: --verify: of 1 launch, 1 could not" in said
    said = run("kiln", "exec", "--verify", "--reference=absent", "./program", status=1).stderr
    assert said.startswith("absent: error")
