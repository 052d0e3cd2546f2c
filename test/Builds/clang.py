# RUN: %python %s
# REQUIRES: ptxas, cuobjdump
"""`kiln cc` against clang by itself."""

import json
import os
import pty
import shutil
import subprocess
from pathlib import Path

from builds import HIP_FLAGS, dumped, launched, log_of, same_as_alone
from kilntest import CUDA, SOURCE, SQUARE, case, edit, read, report, run, write

# Without the vendor's headers, a compile takes a tenth of the time.
BARE = ("clang++", "-x", "hip", "-nogpuinc", "-nogpulib", "-O2", "-cuid=fixed")
TWO = "--offload-arch=gfx90a,gfx1100"
TEXT = """#include "factor.h"
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" __attribute__((global)) void k(float *p) {
  int unused;
  asm volatile("s_nop 1");
  p[0] = p[1] * FACTOR + p[2];
}
int host() { return 1; }
"""
COMPILE = (*BARE, TWO, "-Wall", "-c", "k.hip", "-o", "k.o")
FRONT_END = "ran its front end, and the rest came from the cache"


def sources():
    write("factor.h", "#define FACTOR 3\n")
    write("k.hip", TEXT)


def compiles(log):
    return {line.split(" ", 3)[3] for line in log if line.startswith("clang for")}


@case
def files_messages_and_status_are_the_compilers():
    sources()
    _, printed, _ = same_as_alone(*COMPILE, "-MD", "-lunused", files=["k.o", "k.d"])
    assert printed.count("unused variable") == 3 and "input unused" in printed
    for more in (["-O0"], ["-g"], ["-fgpu-rdc"], ["--offload-compress"], ["--offload-new-driver"]):
        same_as_alone(*COMPILE, *more, files=["k.o"])
        assert compiles(log_of(*COMPILE, *more)) == {"came from the cache"}, more
    same_as_alone(*COMPILE, "-Rpass-analysis=kernel-resource-usage", files=["k.o"])
    same_as_alone(*COMPILE, "--cuda-device-only", "-MD", files=["k.o", "k.d"])
    same_as_alone(*COMPILE, "-Werror", files=["k.o"], status=1)
    same_as_alone(*COMPILE[:-1], "nowhere/k.o", files=[], status=1)
    same_as_alone(*COMPILE, "--no-such-flag", files=["k.o"], status=1)
    same_as_alone(*BARE, TWO, "-save-temps", "-c", "k.hip", files=["k.o"])
    same_as_alone(*BARE, TWO, "-E", "k.hip", files=[])
    shutil.copy("k.hip", 'it\'s $(a) "b".hip')
    same_as_alone(*BARE, TWO, "-c", "k.hip", 'it\'s $(a) "b".hip', files=["k.o"])
    write("k.hip", TEXT + "#ifndef __HIP_DEVICE_COMPILE__\n#error host\n#endif\n")
    same_as_alone(*COMPILE, files=["k.o"], status=1)
    assert not os.listdir(os.environ["TMPDIR"])


@case
def real_headers_for_both_vendors():
    for language, flags in (
        ("hip", (*HIP_FLAGS, "--offload-arch=gfx942")),
        ("cu", (f"--cuda-path={CUDA}", "--offload-arch=sm_80,sm_90", "-w")),
    ):
        source = SOURCE / f"examples/square.{language}"
        words = ("clang++", *flags, "-O3", "-cuid=fixed", "-c", source, "-o", "k.o")
        same_as_alone(*words, files=["k.o"])
    launched(*words, dump="stages")
    edit(dumped("square-*/sm_90/4-asm.ptx"), "mul.f32", "add.f32")
    launched(*words, replace="stages", max_spills=0)
    old, new = (run("cuobjdump", "-sass", "-arch", c, "k.o").stdout for c in ("sm_80", "sm_90"))
    assert "FMUL" in old and "FADD" in new and "FMUL" not in new
    edit(dumped("square-*/sm_90/4-asm.ptx"), "add.f32", "nonsense.f32")
    assert "nonsense" in launched(*words, replace="stages", status=1).stderr
    assert not Path("k.o").exists()


@case
def an_edit_to_host_code_leaves_only_the_front_end():
    sources()
    assert compiles(log_of(*COMPILE)) == {"ran"}
    write("k.hip", "// All else moves down.\n" + TEXT.replace("return 1", "return 22"))
    assert compiles(log_of(*COMPILE)) == {FRONT_END}
    same_as_alone(*COMPILE, files=["k.o"])
    write("factor.h", "#define FACTOR 5\n")
    assert compiles(log_of(*COMPILE)) == {"ran"}
    same_as_alone(*COMPILE, files=["k.o"])


@case
def what_only_the_back_end_reads_or_says_is_not_stale():
    sources()
    write("more.s", "s_nop 1\n")
    write("k.hip", TEXT.replace("s_nop 1", '.include \\"more.s\\"'))
    launched(*COMPILE)
    write("more.s", "s_nop 2\n")
    same_as_alone(*COMPILE, files=["k.o"])
    warns = TEXT.replace("s_nop 1", '.warning \\"late\\"')
    for start in ("", "\n\n"):
        write("k.hip", start + warns)
        assert "late" in same_as_alone(*COMPILE, files=["k.o"])[1]


@case
def an_edit_to_a_dump_reaches_the_object():
    for driver in ("--no-offload-new-driver", "--offload-new-driver"):
        sources()
        shutil.rmtree("stages", ignore_errors=True)
        words = (*COMPILE, "-w", driver)
        launched(*words)
        plain = read("k.o")
        assert not launched(*words, dump="stages", replace="stages").stderr
        assert read("k.o") == plain
        path = dumped("k-*/gfx90a/4-asm.s")
        edit(path, "s_nop 1", "s_nop 7\ns_nop 6")
        edit("k.hip", "return 1", "return 2")
        (line,) = launched(*words, dump="stages", replace="stages").stderr.splitlines()
        assert "replaces the stage 'asm' of k for gfx90a" in line
        for chip, has_it in (("gfx90a", True), ("gfx1100", False)):
            assert ("s_nop 6" in run("kiln", "disasm", "k.o", "-t", chip, "-o-").stdout) == has_it
    shutil.copy("k.hip", "other.hip")
    assert not launched(*BARE, TWO, "-w", "-c", "other.hip", replace="stages").stderr
    edit(path, "s_nop 7", "s_nonsense")
    assert f"{path}:" in launched(*words, replace="stages", status=1).stderr
    assert not Path("k.o").exists()
    write("factor.h", "#define FACTOR 5\n")
    assert "is not used" in launched(*words, replace="stages").stderr
    launched(*words, replace="stages", strict_replace=1, status=1)


@case
def a_single_file_is_used_or_reported():
    sources()
    words = (*BARE, "--offload-arch=gfx90a", "-w", "-c", "k.hip", "-o", "k.o")
    launched(*words, dump="stages")
    shutil.copy(dumped("k-*/gfx90a/4-asm.s"), "edited.s")
    edit("edited.s", "s_nop 1", "s_nop 6")
    assert "not used" not in launched(*words, replace="asm=edited.s").stderr
    assert "s_nop 6" in run("kiln", "disasm", "k.o", "-o-").stdout
    (line,) = launched(*words, replace=f"ir={SQUARE}").stderr.splitlines()
    assert "is not used" in line and "'ir'" in line
    launched(*words, replace=f"ir={SQUARE}", strict_replace=1, status=1)
    assert not launched("gcc", "--version", replace=f"ir={SQUARE}").stderr


@case
def limits_and_reports():
    sources()
    launched(*COMPILE, max_registers=64, max_spills=0, save_report=1)
    saved = json.loads(read("k.o.kiln.json"))["modules"]
    found = report("info", "k.o")["modules"]
    assert [m["kernels"] for m in saved] == [m["kernels"] for m in found] and len(saved) == 2
    run("kiln", "diff", "k.o.kiln.json", "k.o", "--check")
    assert "breaks --max-registers 1" in launched("--max-registers", 1, *COMPILE, status=3).stderr
    assert not Path("k.o").exists()
    # Relocatable code is judged at its link.
    launched(*COMPILE, "-fgpu-rdc", max_registers=1)
    link = ("clang++", TWO, "-fgpu-rdc", "--hip-link", "-nogpulib", "-shared", "k.o", "-o", "k.so")
    launched(*link, max_registers=1, status=3)
    assert not Path("k.so").exists()


@case
def what_it_cannot_handle_runs_unchanged():
    sources()
    write("plain.c", "int f(void) { return 1; }\n")
    assert log_of("gcc", "-c", "plain.c") == [
        "the compiler ran by itself, since it makes no device code"
    ]
    assert not launched("gcc", "-c", "plain.c", max_spills=0, dump="stages").stderr
    launched("sh", "-c", "exit 7", status=7)
    piped = (*BARE, "--offload-arch=gfx90a", "--cuda-device-only", "-S", "k.hip", "-o", "-")
    assert "s_nop 1" in same_as_alone(*piped, files=[])[0]
    assert "nothing is dumped" in launched(*piped, dump="stages").stderr
    assert "no figures to check" in launched(*piped, max_spills=0, status=1).stderr
    assert "no such compiler" in launched("no-such-cc", "k.hip", status=1).stderr
    assert "KILN_MAX_SPILLS" in launched(*COMPILE, max_spills="many", status=2).stderr


@case
def a_terminal_gets_colours():
    sources()
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run(["kiln", "cc", *COMPILE], stderr=theirs, env=environment, check=True)
    assert b"\x1b[" in os.read(ours, 4096)
