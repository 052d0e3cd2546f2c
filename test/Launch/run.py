# RUN: %venv %s
# REQUIRES: numpy
"""kiln run, with NumPy as the judge of values and of .npy files."""

from pathlib import Path

import numpy as np
from kilntest import SQUARE, case, read, report, run, write

ONE = ("--grid", 1, "--block", 1)
KEEP = Path.cwd() / "keep.hsaco"
write("keep.ll", "define amdgpu_kernel void @keep(ptr %buffer) {\n  ret void\n}")
run("kiln", "compile", "keep.ll", "-t", "gfx1030", "-o", KEEP)
TYPES = {f"{kind}{8 * size}": f"{kind}{size}" for kind in "iuf" for size in (1, 2, 4, 8)}
del TYPES["f8"]


def keep(argument, *options, **keywords):
    return run("kiln", "run", KEEP, "keep", *ONE, argument, *options, **keywords)


def kept(argument):
    return report("run", KEEP, "keep", *ONE, argument)["buffers"]["0"]


@case
def buffers_are_filled_and_printed():
    words = ("square", "--grid", 2, "--block", 256, "f32[512]", "f32[512]=iota")
    for options in ({}, {"input": SQUARE.read_text()}):
        result = report("run", "-" if options else SQUARE, *words, **options)
        assert result["buffers"] == {"0": [i * i for i in range(512)], "1": list(range(512))}
        assert result["device"] == "emu:gfx942" and result["modules"][0]["kernels"]
    for argument, shown in {
        "f32[3]": "f32[3] = 0 0 0",
        "i8[2]=-7": "i8[2] = -7 -7",
        "u16[2,2]=iota": "u16[2,2] = 0 1 2 3",
        "f32[]=0.1,-0,1e30,INF,-inf,nan,16777216": "f32[7] = 0.1 -0 1e+30 inf -inf nan 16777216",
        "f16[]=0.1,65504": "f16[2] = 0.1 65504",
        "bf16[]=3.14159": "bf16[1] = 3.14",
        "i32[]=0xFFFFFFFF, 010": "i32[2] = -1 10",
        "f64[0]": "f64[0] =",
        "u32[2000]=iota": "u32[2000] = 0 1 2 3 4 5 6 7 ... 1992 1993 1994 1995 1996 1997 1998 1999",
    }.items():
        assert keep(argument).stdout == f"0: {shown}\n", argument
    assert kept("f32[]=0.1,nan,-inf") == [float(np.float32(0.1)), "nan", "-inf"]
    assert kept("u64[]=18446744073709551615") == [2**64 - 1]
    assert kept("i64[]=-9223372036854775808") == [-(2**63)]
    assert kept("f16[3000]=iota") == np.arange(3000).astype("f2").tolist()


@case
def npy_files_come_back_the_same():
    data = np.random.default_rng(1).bytes(24 * 8)
    arrays = [np.frombuffer(data, code, 24).reshape(2, 3, 4) for code in TYPES.values()]
    cube = np.arange(24, dtype="i4").reshape(2, 3, 4)
    arrays += [np.asfortranarray(cube), cube.astype(">f8"), cube[0, 0], cube[:0], np.array(1.5)]
    for array in arrays:
        np.save("in.npy", array)
        keep("@in.npy", "--save", "out")
        np.save("expected.npy", array.astype(array.dtype.newbyteorder("<"), order="C"))
        saved, expected = np.load("out/0.npy"), np.load("expected.npy")
        assert (saved.dtype, saved.shape) == (expected.dtype, expected.shape)
        assert saved.tobytes() == expected.tobytes()
    for version in ((2, 0), (3, 0)):
        with open("in.npy", "wb") as file:
            np.lib.format.write_array(file, np.array([True, False]), version)
        assert kept("@in.npy") == [1, 0]
    keep("bf16[]=1.5,-2", "--save", "out")
    assert np.load("out/0.npy").tolist() == [1.5, -2]


@case
def bad_npy_files_are_named():
    np.save("good.npy", np.arange(4, dtype="f4"))
    good = read("good.npy")
    np.savez("archive.npz", np.arange(4))
    np.save("complex.npy", np.ones(2, "c8"))
    np.save("records.npy", np.ones(2, "i4,f4"))
    for data, reason in (
        (b"", "not a .npy file"),
        (good[:40], "ends inside its header"),
        (good[:-1], "takes 16 bytes, but the file has 15"),
        (good.replace(b"(4,)", b"(x,)"), "no valid shape"),
        (good.replace(b"(4,), }" + b" " * 19, b"(4611686018427387908,), } "), "the file has 16"),
        (good.replace(b"NUMPY\1", b"NUMPY\7"), "this is 7"),
        (read("archive.npz"), ".npz archive"),
        (read("complex.npy"), "type is <c8"),
        (read("records.npy"), "none of those"),
    ):
        Path("bad.npy").write_bytes(data)
        error = keep("@bad.npy", status=1).stderr
        assert error.startswith("bad.npy: error:") and reason in error, error


@case
def bad_arguments_are_wrong_usage():
    for argument, reason in {
        "7": "write a scalar as i32:6",
        "float[4]": "the types are",
        "f32[4": "write a scalar",
        "f32[]": "needs a size",
        "f32[]=iota": "needs a size",
        "f32[-1]": "not a size",
        "f32[4]=1,2": "2 values for 4 elements",
        "f32[4]=": "not a number",
        "f32[]=1e": "not a number",
        "f16[]=1e6": "too large for f16",
        "i32[]=1.5": "not a whole number",
        "u8[]=256": "does not fit in u8",
        "u8[]=-1": "does not fit in u8",
        "i8[]=-129": "does not fit in i8",
        "f64[4611686018427387904]": "memory",
        "u64:0": "does not fit argument 0",
    }.items():
        assert reason in keep(argument, status=2).stderr, argument
    for shape in (ONE[:2], ONE[2:], (*ONE, "--grid", "0"), (*ONE, "--block", "1,1,1,1")):
        assert "--" in run("kiln", "run", KEEP, "keep", *shape, "null", status=2).stderr


@case
def arguments_are_checked_against_the_kernel():
    source = write("k.cl", """kernel void k(global float *out, float x, int2 pair) {
      *out = x + pair.x * pair.y; }""")  # fmt: skip
    run("kiln", "compile", source, "-t", "gfx90a", "-o", "k.hsaco")

    def launch(*arguments, **options):
        return report("run", "k.hsaco", "k", *ONE, *arguments, **options)

    assert launch("f32[1]", "f32:0.5", "i32:2,3")["buffers"] == {"0": [6.5]}
    assert launch("u32[1]", "f32:1", "u64:0")["diagnostics"][0]["severity"] == "warning"
    for arguments, reason in (
        (["f32[1]"], "takes 3 arguments (f32[], f32, 8-byte value), not 1"),
        (["f32[1]", "i32:1", "i32:2,3"], "'i32:1' does not fit argument 1"),
        (["f32[1]", "f32:1", "i32:2"], "does not fit argument 2"),
        (["f32[1]", "f32:1", "i32[2]"], "does not fit argument 2"),
    ):
        result = launch(*arguments, status=2)
        assert reason in result["diagnostics"][0]["message"] and not result["buffers"]


@case
def a_failed_launch_saves_nothing():
    words = ("kiln", "run", SQUARE, "square", "--save", "out", "f32[8]", "f32[8]", "--grid", 1)
    done = run(*words, "--block", 256, status=1)
    assert "lane 8" in done.stderr and not done.stdout and not Path("out").exists()
    assert "at most 256 threads" in run(*words, "--block", 512, status=1).stderr


@case
def kernels_are_found_by_name():
    def module(name, kernel, value):
        return f"""gpu.module @{name} {{ llvm.func @{kernel}(%out: !llvm.ptr)
          attributes {{gpu.kernel, rocdl.kernel}} {{
          %value = llvm.mlir.constant({value} : i32) : i32
          llvm.store %value, %out : i32, !llvm.ptr
          llvm.return }} }}\n"""

    kernels = [("a", "main"), ("b", "main"), ("c", "_ZN2ns1kIiEEvPi"), ("d", "_ZN2ns1kIfEEvPi")]
    body = "".join(module(*names, value) for value, names in enumerate(kernels))
    source = write("four.mlir", f"module attributes {{gpu.container_module}} {{\n{body}}}")
    run("kiln", "compile", source, "-t", "gfx942,gfx1100", "--emit", "mlir", "-o", "built.mlir")
    for file in (source, "built.mlir"):
        for value, name in enumerate(("a::main", "b::main", "ns::k<int>", "_ZN2ns1kIfEEvPi")):
            assert report("run", file, name, *ONE, "i32[1]=9")["buffers"]["0"] == [value]
        for name, reason in (("main", "'a::main' and 'b::main'"), ("k", "names 2"), ("x", "no ")):
            assert reason in run("kiln", "run", file, name, *ONE, "i32[1]", status=1).stderr
