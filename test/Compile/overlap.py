# RUN: %python %s
# REQUIRES: hip
"""No way to write a file takes the place of one that the request reads, or also writes."""

import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path

from kilntest import SQUARE, Library, case, edit, ir_kernel, read, run, write

GFX = ("-t", "gfx942")
STORE = "store i32 1111, ptr addrspace(1) %p"
OPENCL = "kernel void k(global int *p) { *p = 1; }\n"
LAUNCH = ("k", "--grid=1", "--block=1")


def files():
    found = (path for path in Path().rglob("*") if "cache" not in path.parts)
    return {path: read(path) for path in found if path.is_file()}


def prepare():
    """Returns the ways to read: the file that is read, the input, and the options."""
    write("k.ll", ir_kernel(STORE) + "; mine\n")
    run("kiln", "compile", "k.ll", *GFX, "-o", "k.s", "--dump", "d")
    (edited,) = Path("d").glob("*/*/4-asm.s")
    edit(edited, "0x457", "2222")
    write("includes.s", '.include "v.inc"\n' + Path("k.s").read_text())
    write("binary.s", Path("k.s").read_text() + '.section .mine\n.incbin "table"\n')
    write("macros.S", '#include "v.h"\n' + Path("k.s").read_text())
    write("includes.cl", '#include "v.h"\n' + OPENCL)
    write("leading.hip", '#include <library.h>\nextern "C" __global__ void k(int *p) {}\n')
    write("k.cl", OPENCL)
    for name in ("v.inc", "v.h", "lib/library.h", "table", "flags", "options"):
        write(name, "\n")
    write("library.ll", "define void @unused() { ret void }\n")
    shutil.copy("k.ll", "mine.ll")
    target = '[#rocdl.target<chip = "gfx942", link = ["library.ll"]>]'
    kernel = "llvm.func @k(%p: !llvm.ptr<1>) attributes {gpu.kernel, rocdl.kernel} { llvm.return }"
    write("k.mlir", f"gpu.module @m {target} {{ {kernel} }}")
    return [
        ("k.ll", "k.ll", {}),
        ("library.ll", "k.ll", {"link": "library.ll"}),
        ("library.ll", "k.mlir", {}),
        ("mine.ll", "k.ll", {"replace": "ir=mine.ll"}),
        (str(edited), "k.ll", {"replace": "d"}),
        ("v.inc", "includes.s", {}),
        ("table", "binary.s", {}),
        ("v.h", "macros.S", {}),
        ("v.h", "includes.cl", {}),
        ("lib/library.h", "leading.hip", {"include": "lib"}),
        ("flags", "k.cl", {"clang-option": "@flags"}),
        ("options", "k.ll", {"mllvm": "@options"}),
    ]


def flags(options):
    return [f"--{key}={value}" for key, value in options.items()]


def alias(name, victim):
    """A link, for the ways to write that choose their own names."""
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).unlink(missing_ok=True)
    Path(name).symlink_to(Path(victim).absolute())
    return name


def batch(*lines):
    return write("jobs.jsonl", "".join(json.dumps(line) + "\n" for line in lines))


def ways_to_write(victim, source, options):
    """Each is a command, and its variables."""
    compile = ["kiln", "compile", source, *GFX, *flags(options)]
    launch = ["kiln", "run", source, *LAUNCH, "i32[1]", *flags(options)]
    also = ["--dump=new-dump", "--depfile=new.d"]
    yield [*compile, "-o", victim, *also], {}
    yield [*compile, "-o", f"{Path.cwd()}/lib/../{victim}", "--no-cache"], {}
    yield [*compile, "-o", alias("link.co", victim), *also], {}
    yield [*compile, "-o", "new/k.co", "--depfile", victim, also[0]], {}
    alias("kept.object.o", victim)
    yield [*compile, "-o", "kept.co", "--keep-stages", *also], {}
    module = "m" if source == "k.mlir" else Path(source).stem
    alias(f"folder/{module}-gfx942.hsaco", victim)
    yield [*compile, "-o", "folder/", *also], {}
    yield ["bash", "-c", 'exec "$@" >> "$0"', victim, *compile, "-o", "/dev/stdout"], {}
    alias("saved/0.npy", victim)
    yield [*launch, "--save=saved"], {}
    line = {"input": source, "target": "gfx942", **options}
    yield ["kiln", "batch", batch({**line, "output": victim})], {}
    if not source.lower().endswith(".s"):
        yield launch, {"KILN_JIT_PRE_OPT_IR_MODULE": victim}
        yield launch, {"KILN_JIT_POST_OPT_IR_MODULE": victim}


def assert_refused(command, variables=None, said="overwrite", **options):
    before = files()
    done = subprocess.run(
        command, env={**os.environ, **(variables or {})}, capture_output=True, text=True, **options
    )
    assert files() == before, command
    # A variable is set for a whole program, which goes on without that file.
    warns = "not written" in done.stderr
    assert done.returncode == (0 if variables else 1), (command, done.stderr)
    assert warns if variables else said in done.stderr, (command, done.stderr)


@case
def every_way_to_read_meets_every_way_to_write():
    pairs = 0
    for way_to_read in prepare():
        for command, variables in ways_to_write(*way_to_read):
            assert_refused(command, variables)
            pairs += 1
    assert pairs == 126


@case
def the_files_of_other_commands_are_safe_too():
    prepare()
    run("kiln", "compile", "k.s", "-o", "k.co")
    run("kiln", "run", "k.co", *LAUNCH, "i32[1]", "--save=first")
    run("kiln", "disasm", "k.co", "-o", "edit.s")
    write("edit.s", '.include "v.inc"\n' + Path("edit.s").read_text())
    for victim in ("k.co", "edit.s", "v.inc"):
        assert_refused(["kiln", "patch", "k.co", "--with=edit.s", "-o", victim])
    assert_refused(["kiln", "disasm", "k.co", "-o", "k.co"])
    assert_refused(["kiln", "info", "k.co", "--html", "k.co"])
    assert_refused(["kiln", "info", "includes.s", "--html", "v.inc"])
    alias("images/k-0-gfx942.hsaco", "k.co")
    alias("images/k-gfx942.hsaco", "k.co")
    assert_refused(["kiln", "extract", "k.co", "-o", "images"])
    with open("k.ll") as source:
        assert_refused(["kiln", "compile", "-", *GFX, "-o", "k.ll"], stdin=source)

    launch = ["kiln", "run", "k.ll", *LAUNCH, "@first/0.npy"]
    assert_refused([*launch, "--save=first", "--dump=new-dump"], said="this argument")
    assert_refused(launch, {"KILN_JIT_PRE_OPT_IR_MODULE": "first/0.npy"})
    for variable, file in (("MODULE", "mine.ll"), ("OBJECT", "k.s")):
        alias("saved/0.npy", file)
        replaced = ["env", f"KILN_JIT_REPLACEMENT_{variable}={file}", *launch]
        assert_refused([*replaced, "--save=saved"])
        assert_refused(replaced, {"KILN_JIT_POST_OPT_IR_MODULE": file})
    with Library(target="gfx942") as kiln:
        assert "overwrite this included file" in kiln.compile(Path("includes.cl"), output="v.h")[0]


@case
def a_dump_leaves_alone_what_is_read():
    run("kiln", "compile", SQUARE, *GFX, "--dump=d")
    (ir,) = Path("d").glob("*/*/1-ir.ll")
    (linked,) = Path("d").glob("*/*/2-linked.ll")
    before = linked.stat().st_ino, ir.stat().st_ino
    with open(ir), open(linked):  # No new file can get their numbers.
        run("kiln", "compile", SQUARE, *GFX, "--dump=d", f"--replace=linked={linked}")
    assert linked.stat().st_ino == before[0] and ir.stat().st_ino != before[1]


@case
def no_two_ways_to_write_share_a_file():
    run("kiln", "compile", SQUARE, *GFX, "--dump=d")
    (dumped,) = Path("d").glob("*/*/5-object.o")
    alias("kept.object.o", dumped)
    ways = (["-o", dumped], ["--depfile", dumped], ["--dump=d"], ["--keep-stages", "-o", "kept.co"])
    for first, second in itertools.combinations(ways, 2):
        if "-o" not in first or "-o" not in second:
            assert_refused(["kiln", "compile", SQUARE, *GFX, *first, *second], said="would both")
    compile = ["kiln", "compile", SQUARE, *GFX]
    assert_refused([*compile, "-o", "-", "--depfile=/dev/stdout"], said="would both")
    assert "would both" in run(*compile, "-o", "/dev/stdout", "--json", status=1).stderr
    both = {f"KILN_JIT_{when}_OPT_IR_MODULE": "ir.ll" for when in ("PRE", "POST")}
    write("k.ll", ir_kernel(STORE))
    said = run("kiln", "run", "k.ll", *LAUNCH, "i32[1]", env={**os.environ, **both}).stderr
    assert "ir.ll: warning: not written" in said


@case
def the_lines_of_a_batch_keep_out_of_each_others_way():
    prepare()
    line = {"input": "k.ll", "target": "gfx942"}
    other = {**line, "target": "gfx1100"}
    reader = {"input": "k.s", "output": "/dev/null"}
    writer = {**line, "output": "k.s"}
    for lines in ((writer, reader), (reader, writer)):
        assert_refused(["kiln", "batch", batch(*lines)], said="overwrite this input of line")
    assert_refused(["kiln", "batch", batch({**line, "output": "jobs.jsonl"})], said="batch file")
    batch({**line, "output": "a.co"}, {**other, "output": "./a.co"})
    assert_refused(["kiln", "batch", "jobs.jsonl"], said="also the output of line")

    # Where the names are not known beforehand, the first to finish keeps the file.
    text = batch(line, other).read_text()
    for done in (
        run("kiln", "batch", "jobs.jsonl", status=1),
        run("kiln", "batch", "-", input=text, status=1),
    ):
        assert "also the output of line" in done.stderr and "1 failed" in done.stdout
    discarded = ({**one, "output": "/dev/null"} for one in (line, other))
    folder = ({**one, "output": "out/"} for one in (line, other))
    assert "6 jobs" in run("kiln", "batch", batch(line, line, *discarded, *folder)).stdout
