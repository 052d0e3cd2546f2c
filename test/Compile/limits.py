# RUN: %python %s
"""Each limit of docs/limits.md refuses by its name, with 2 GB of memory and 10 s of CPU time."""

import json
import resource
import sys
from pathlib import Path

from kilntest import SOURCE, SQUARE, WORKLOADS, case, ir_kernel, run, write

GFX = ("-t", "gfx942")
PAGE = (SOURCE / "docs/limits.md").read_text()


def capped(*words, memory=2 * 10**9, status=1, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    return run(*words, preexec_fn=cap, status=status, **options).stderr


def assert_names(limit, said):
    assert limit in said.replace(".0 ", " ") and "crash" not in said, said
    assert limit in PAGE


def sparse(name, size):
    with open(name, "w") as file:
        file.truncate(size)
    return name


def assembly(lines):
    run("kiln", "compile", SQUARE, *GFX, "-o", "square.s")
    return write("k.s", lines + Path("square.s").read_text())


@case
def an_inputs_size():
    huge = sparse("huge.ll", 50 << 30)
    ways = ((huge,), ("/dev/zero",), (SQUARE, "--link", huge), (SQUARE, f"--replace=ir={huge}"))
    for words in ways:
        assert_names("1 GiB", capped("kiln", "compile", *words, *GFX))
    with open("/dev/zero") as endless:
        assert_names("1 GiB", capped("kiln", "compile", "-", *GFX, stdin=endless))
    for lines in ('.incbin "huge.ll"\n', '.include "huge.ll"\n'):
        assert_names("1 GiB", capped("kiln", "compile", assembly(lines)))
    Path(huge).unlink()


@case
def a_batchs_line():
    job = json.dumps({"input": str(SQUARE), "target": "gfx942"}) + "\n"
    text = job + " " * (2 << 20) + "\n" + job
    said = capped("kiln", "batch", write("jobs", text))
    assert_names("1 MiB", said)
    assert "jobs:2" in said and not Path("square.hsaco").exists()
    assert_names("1 MiB", capped("kiln", "batch", "-", input=text))
    assert_names("1 MiB", capped("kiln", "batch", "/dev/zero"))
    assert "cannot read" in capped("kiln", "batch", "/proc/self/mem")
    assert_names("64", capped("kiln", "batch", "-", input="[" * 100_000))


@case
def nesting():
    regions = write("k.mlir", "module {\n" * 20_000 + "}\n" * 20_000)
    said = capped("kiln", "compile", regions, *GFX)
    assert_names("1,000 levels", said)
    assert "k.mlir:1001" in said
    braces = "{" * 2000
    text = f'// {braces}\nmodule attributes {{a.b = "\\"{braces}"}} {{ gpu.module @m {{}} }}'
    capped("kiln", "compile", write("text.mlir", text), *GFX, status=0)
    allowed = ir_kernel(f"%a = alloca {'[1 x ' * 10_000}i8{']' * 10_000}")
    capped("kiln", "compile", write("k.ll", allowed), *GFX, status=0)
    depth = 1_000_000
    deep = {
        "type.mlir": f"func.func private @f({'tuple<' * depth}{'>' * depth})",
        "k.ll": ir_kernel(f"%a = alloca {'[1 x ' * depth}i8{']' * depth}"),
    }
    for name, text in deep.items():
        assert_names("64 MiB", capped("kiln", "compile", write(name, text), *GFX))
    expression = assembly(f".set x, {'(' * depth}1{')' * depth}\n")
    assert_names("64 MiB", capped("kiln", "compile", expression))


@case
def include_depth():
    for copies in (1, 2):
        write("self.inc", '.include "self.inc"\n' * copies)
        said = capped("kiln", "compile", assembly('.include "self.inc"\n'))
        assert_names("200 levels", said)
        assert "self.inc:1" in said
    for level in range(199):
        write(f"{level}.inc", f'.include "{level + 1}.inc"\n')
    write("199.inc", "")
    capped("kiln", "compile", assembly('.include "0.inc"\n'), status=0)
    for level in range(40):
        write(f"{level}.inc", f'.include "{level + 1}.inc"\n' * 2)
    assert_names("20,000", capped("kiln", "compile", "k.s"))
    assert "nested too deeply" in capped("kiln", "compile", write("k.cl", '#include "k.cl"'), *GFX)


@case
def expansion():
    doubling = ".macro m0\ns_nop 0\n.endm\n"
    doubling += "".join(f".macro m{n + 1}\n" + f"m{n}\n" * 8 + ".endm\n" for n in range(15))
    nested = ".rept 20000\n" * 3 + ".set x, 1\n" + ".endr\n" * 3
    for lines in (".rept 4000000000\ns_nop 0\n.endr\n", nested, doubling + "m15\n"):
        assert "expands past the limit of 512" in capped("kiln", "compile", assembly(lines))
    assert "limit of 512" in capped("kiln", "compile", assembly(".fill 1 << 40, 4, 0\n"))
    assert "512 MiB" in PAGE
    capped("kiln", "compile", assembly(".rept 500000\ns_nop 0\n.endr\n"), status=0)


@case
def endless_errors():
    said = capped("kiln", "compile", assembly(".rept 20000\n" * 2 + "wrong\n" + ".endr\n" * 2))
    assert "k.s:" in said and "invalid instruction" in said


@case
def a_compilers_memory():
    large = ("kiln", "compile", WORKLOADS / "large.amd.ll", *GFX)
    assert "limit of 1.0 MiB; --max-memory" in capped(*large, "--max-memory=1M")
    capped(*large, "--max-memory=1G", status=0)
    macros = "".join(f"#define M{n + 1} M{n} M{n} M{n} M{n}\n" for n in range(20))
    write(
        "k.cl", "#define M0 1,\n" + macros + "#define SAME(...) __VA_ARGS__\nint a[] = {SAME(M20)};"
    )
    said = capped("kiln", "compile", "k.cl", *GFX, "--max-memory=200M")
    assert "out of memory; its limit is 200.0 MiB" in said
    # The default is above the cap, so that is what it meets.
    write(
        "zeros.ll", '@a = addrspace(1) global [4000000000 x i8] zeroinitializer, section "mine"\n'
    )
    assert "limit of" in capped("kiln", "compile", "zeros.ll", *GFX)
    assert "default 16G" in run("kiln", "compile", "--help").stdout and "16 GiB" in PAGE


@case
def running_out_of_memory_is_an_error():
    large = sparse("large.ll", 900 << 20)
    little = {"memory": 800 * 10**6}
    assert "large.ll: error: out of memory" in capped(
        "kiln", "compile", large, SQUARE, *GFX, **little
    )
    launch = ("kiln", "run", SQUARE, "square", "--grid=1", "--block=256")
    assert "out of memory" in capped(*launch, "f32[1000000000]", "f32[256]")
    jobs = "".join(json.dumps({"input": str(name)}) + "\n" for name in (large, SQUARE))
    assert "out of memory" in capped("kiln", "batch", "-", *GFX, input=jobs, **little)
    assert Path("square.hsaco").exists()
    program = f"""
import kiln, pathlib
for attempt in (lambda path: kiln.compile(path, target="gfx942"), kiln.Device("emu:gfx942").load):
    try:
        attempt(pathlib.Path("large.ll"))
        raise SystemExit("no error")
    except kiln.Error as error:
        assert "large.ll" in str(error) and "memory" in str(error), error
    attempt(pathlib.Path({str(SQUARE)!r}))
"""
    capped(sys.executable, "-B", "-c", program, status=0, **little)
    Path(large).unlink()
